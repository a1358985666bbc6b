import { access, constants, mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { writeTable } from '../../data/tables/write.js';
import { BertmcnError, fileError } from '../../errors.js';
import { exists, readJson, replaceFile, statIfExists } from '../../io/files.js';
import { refuseOutput } from '../../io/folder.js';
import { warn } from '../../io/notices.js';
import type { ProgressOptions } from '../../progress.js';
import { historySchema } from '../../tasks/index.js';
import type { Run, RunResult } from './types.js';

const RUNS = 'runs';
/** This file marks a folder as an experiment's output, which is safe to write in. */
const MARKER = 'bertmcn-experiment.txt';
const MARKER_TEXT = `Written by "bertmcn experiment". In runs/, each run has a result (.json) and its predictions (.csv),
named by a hash of its inputs. report.json says which is which. Delete a result to have it run again.
`;

const resultSchema = z.object({
  seconds: z.number(),
  device: z.string(),
  threads: z.int(),
  history: historySchema,
  vectors: z.string().optional(),
  f1: z.number().optional(),
  parameters: z.int().optional(),
  validation: z.number().optional(),
  outcomes: z.array(
    z.object({
      expected: z.array(z.string()),
      given: z.string().nullable(),
      confidence: z.number(),
      right: z.boolean(),
      withheld: z.boolean(),
      seen: z.boolean().optional(),
    }),
  ),
});

const COLUMNS = ['line', 'text', 'expected', 'predicted', 'predicted_name', 'confidence', 'right', 'seen'];

/** The path of a run's predictions, relative to the output folder. */
export function predictionsFile(key: string): string {
  return `${RUNS}/${key}.csv`;
}

/** The finished runs in an output folder. Each is written atomically, so several processes can share the folder. */
export class RunStore {
  constructor(private readonly folder: string) {}

  /** Throws `OUTPUT_REFUSED` if the folder holds unrelated files. */
  static async check(folder: string): Promise<void> {
    const found = await statIfExists(folder);
    if (!found) return;
    if (!found.isDirectory()) throw refuseOutput(folder, 'it is a file. Name a folder');
    const entries = await readdir(folder).catch((error: unknown) => {
      throw fileError(error, 'write', folder);
    });
    if (entries.length === 0 || entries.includes(MARKER)) return;
    throw refuseOutput(folder, `it holds other files, such as ${entries[0]}. Name a new or empty folder`);
  }

  /** Creates the folder, and fails early if it cannot be written. */
  async create(): Promise<void> {
    try {
      await mkdir(this.folder, { recursive: true });
      await writeFile(join(this.folder, MARKER), MARKER_TEXT);
      await mkdir(join(this.folder, RUNS), { recursive: true });
      for (const part of ['.', RUNS]) await access(join(this.folder, part), constants.W_OK);
    } catch (error) {
      throw fileError(error, 'write', this.folder);
    }
  }

  /** Returns a run's stored result, or `undefined` if it is missing or damaged. */
  async read({ key, fold }: Run, { onProgress }: ProgressOptions): Promise<RunResult | undefined> {
    const file = this.#resultFile(key);
    if (!(await exists(file)) || !(await exists(join(this.folder, predictionsFile(key))))) return undefined;
    const whole = resultSchema.refine(({ outcomes }) => outcomes.length === fold.test.examples.length);
    try {
      return await readJson(file, whole, 'BAD_DATA');
    } catch (error) {
      if (!(error instanceof BertmcnError && error.code === 'BAD_DATA')) throw error;
      warn({ onProgress }, `${file} is damaged, and counts as not run.`);
      return undefined;
    }
  }

  async write({ key, inputs, fold, catalog }: Run, result: RunResult): Promise<void> {
    const rows = fold.test.examples.map(({ line, text }, index) => {
      const { expected, given, confidence, right, seen } = result.outcomes[index];
      const name = given === null ? '' : (catalog.terminology.get(given)?.name ?? '');
      const rounded = Number(confidence.toFixed(4));
      return [line, text, expected.join('|') || 'none', given ?? 'none', name, rounded, right, seen ?? null];
    });
    await writeTable(join(this.folder, predictionsFile(key)), {}, COLUMNS, rows);
    const json = JSON.stringify({ inputs, ...result });
    await replaceFile(this.#resultFile(key), (file) => writeFile(file, json));
  }

  #resultFile(key: string): string {
    return join(this.folder, RUNS, `${key}.json`);
  }
}
