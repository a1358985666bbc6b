// Races the built library against its peers, and prints a Markdown table.
//   npx tsx scripts/bench/speed/run.ts DATA_FOLDER [--encoder minilm|bert-base-uncased] [--only ROW,ROW] [--runs 5]
//     [--threads N] [--work FOLDER] [--python PATH] [--model FOLDER] [--student FOLDER] [--quick]
// It measures dist/, so build first. --python needs peers/requirements.txt; without it, those are installed in --work.
// Rows that --only leaves out are printed from the last results in --work.
import { basename, join } from 'node:path';
import { recall, remember } from './cache.js';
import { now } from './contestants/protocol.js';
import { describeMachine, type Line, type Result, report } from './report.js';
import { peak } from './rows/peak.js';
import { bulkFp32, bulkInt8, concurrent, distilled, singleInt8 } from './rows/prediction.js';
import { stream } from './rows/stream.js';
import { medical, million } from './rows/terminologies.js';
import { epoch, toAccuracy } from './rows/training.js';
import { settings } from './settings.js';

const ROWS: Record<string, () => Promise<Line[]>> = {
  epoch,
  'to-accuracy': toAccuracy,
  'bulk-fp32': bulkFp32,
  'bulk-int8': bulkInt8,
  'single-int8': singleInt8,
  medical,
  million,
  concurrent,
  distilled,
  peak,
  stream,
};

const names = Object.keys(ROWS);
const { only = names } = settings;
if (!only.every((name) => names.includes(name))) throw new Error(`--only takes: ${names.join(', ')}.`);

const given = [settings.model, settings.student].flatMap((folder) => (folder ? basename(folder) : []));
const machine = [await describeMachine(), ...given.map((name) => `model ${name}`)].join(', ');
const results: Result[] = [];
for (const [name, measure] of Object.entries(ROWS)) {
  const file = join(settings.folder, `results-${settings.threads}-threads`, `${name}.json`);
  if (only.includes(name)) {
    const start = now();
    const time = `${new Date().toISOString().slice(0, 16).replace('T', ' ')} UTC`;
    await remember<Result>(file, { lines: await measure(), machine, time });
    console.error(`${name} took ${(now() - start).toFixed(0)} s`);
  }
  const result = await recall<Result>(file);
  if (result) results.push(result);
}
console.log(report(results, machine));
