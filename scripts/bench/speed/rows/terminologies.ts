// What a large terminology costs, and how often its shortlist agrees with comparing every row.
import { join } from 'node:path';
import { load, type Prediction, train } from '../../../../lib/index.js';
import { readJsonLines } from '../../../medical/sources.js';
import { cachedFolder } from '../cache.js';
import { cadec, mixedPhrases } from '../data.js';
import { millionNames } from '../million-names.js';
import { interleave } from '../processes.js';
import type { Line } from '../report.js';
import { settings } from '../settings.js';
import { bulkPhrases, runOurs } from './prediction.js';

const { data, threads, sizes } = settings;
const unit = 'phrases/s';
/** Comparing a million rows is slow, so that race has fewer phrases. */
const MILLION_PHRASES = 128;

/** Real phrases that the shortlist was not tuned on: TAC 2017's test reactions and PHEE's development effects. */
async function untunedPhrases(): Promise<string[]> {
  type Label = { spans: { text: string }[] };
  type Sentence = { annotations: { events: { Effect?: { text: string[][] } }[] }[] };
  const labels = await readJsonLines<Label>(data, 'tac2017-adr/test.jsonl.gz');
  const sentences = await readJsonLines<Sentence>(data, 'phee/dev.jsonl');
  const events = sentences.flatMap(({ annotations }) => annotations.flatMap(({ events }) => events));
  const texts = [
    ...labels.flatMap(({ spans }) => spans.map(({ text }) => text)),
    ...events.flatMap(({ Effect }) => Effect?.text.map((parts) => parts.join(' ')) ?? []),
  ];
  return [...new Set(texts.map((text) => text.toLowerCase()))];
}

async function describeAgreement(model: string): Promise<string> {
  const options = { device: 'cpu', precision: 'int8', threads } as const;
  await using quick = await load(model, options);
  await using exact = await load(model, { ...options, exactSearch: true });
  const idsOf = ({ candidates }: Prediction) => candidates.map(({ concept }) => concept.id);
  const sentences: string[] = [];
  for (const [name, all] of [
    ['phrases not tuned on', await untunedPhrases()],
    ['forum phrases, tuned on', mixedPhrases],
  ] as const) {
    const phrases = settings.quick ? all.slice(0, sizes.bulk) : all;
    const ours = await quick.predict(phrases, { exactMatch: false });
    const reference = await exact.predict(phrases, { exactMatch: false });
    const percent = (of: (a: Prediction, b: Prediction) => number | boolean) =>
      ((100 * ours.reduce((sum, one, at) => sum + Number(of(one, reference[at])), 0)) / ours.length).toFixed(
        2,
      );
    const shared = (a: Prediction, b: Prediction) =>
      idsOf(b).filter((id) => idsOf(a).includes(id)).length / (idsOf(b).length || 1) || idsOf(a).length === 0;
    sentences.push(
      `On ${phrases.length} ${name}: the same first candidate ${percent((a, b) => idsOf(a)[0] === idsOf(b)[0])}%,`,
      `top five ${percent(shared)}%, status ${percent((a, b) => a.status === b.status)}%;`,
      `confidence is ${percent((a, b) => a.confidence - b.confidence)} points higher on average.`,
    );
  }
  return sentences.join(' ');
}

export async function medical(): Promise<Line[]> {
  const small = await cachedFolder(join(settings.folder, 'small-medical'), async (output) => {
    await (await train({ ...cadec.train, encoder: 'medical', epochs: 0, threads, output })).dispose();
  });
  const agreement = await describeAgreement('medical');
  const lines: Line[] = [];
  for (const [work, phrases, callers] of [
    ['medical, bulk, int8', bulkPhrases, undefined],
    ['medical, one at a time, int8', mixedPhrases.slice(0, sizes.single), 1],
  ] as const) {
    const samples = await interleave(
      () => runOurs('int8', phrases, { model: 'medical', callers }),
      () => runOurs('int8', phrases, { model: small, callers }),
    );
    const note = `${phrases.length} phrases a pass. ${callers ? '' : agreement}`.trim();
    lines.push({ work, against: "its encoder with CADEC's 181 concepts", unit, ...samples, note });
  }
  return lines;
}

export async function million(): Promise<Line[]> {
  const model = await cachedFolder(join(settings.folder, 'million'), millionNames);
  const phrases = mixedPhrases.slice(0, Math.min(MILLION_PHRASES, sizes.single));
  const samples = await interleave(
    () => runOurs('int8', phrases, { model, callers: 1 }),
    () => runOurs('int8', phrases, { model, callers: 1, exactSearch: true }),
  );
  const note = `${phrases.length} phrases a pass. ${await describeAgreement(model)}`;
  return [{ work: 'A million names, one at a time, int8', against: 'exactSearch', unit, ...samples, note }];
}
