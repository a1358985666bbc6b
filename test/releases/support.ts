// What is asked of the things that a release saved. Paths are from the release's folder.
import { cpSync } from 'node:fs';
import { load, pretrain, train } from '../../lib/index.js';
import { scratchFolder } from '../data/support.js';

const PHRASES = [
  'so queasy at night',
  'rash',
  'off colour',
  'worn out',
  'cough',
  'knee swelling',
  'headache',
  '',
];
const ONE_CORE = { device: 'cpu', threads: 1 } as const;
const SHORT = { ...ONE_CORE, encoder: 'encoder', batchSize: 16, learningRate: 5e-3 };

export const UNFINISHED = {
  'unfinished-model': (options) =>
    train({ ...SHORT, data: 'phrases.jsonl', epochs: 1, holdout: 0, freeze: 1, ...options }),
  'unfinished-tagger': (options) =>
    train({ task: 'tag', ...SHORT, data: 'tagged.jsonl', epochs: 2, ...options }),
  'unfinished-encoder': (options) =>
    pretrain({ ...SHORT, corpus: 'phrases.jsonl', steps: 6, maxTokens: 16, ...options }),
};

export const STUDY = {
  ...ONE_CORE,
  dataSets: [{ data: 'phrases.jsonl', foldCount: 2 }],
  grid: { encoder: ['encoder'], epochs: [1] },
  output: 'results',
};

export async function answersOf(folder: string) {
  await using model = await load(folder, ONE_CORE);
  const { device, threads, ...info } = model.info;
  const inputs = {
    tag: ['i have sharp chest pain and rash at night'],
    pairs: [{ first: 'pain at night', second: 'it is' }],
  };
  const answers =
    info.task === 'annotate'
      ? await model.read('tummy and so queasy at night', {})
      : await model.predict(inputs[info.task] ?? PHRASES);
  return JSON.parse(JSON.stringify({ info, answers }));
}

/** Goes to a copy of a release's folder, as carrying on changes it. */
export function enterCopy(folder: string): void {
  const copy = scratchFolder({});
  cpSync(folder, copy, { recursive: true });
  process.chdir(copy);
}

/** The loss of each step that was left, by its stage and number. */
export async function resume(folder: string, name: string): Promise<Record<string, number>> {
  enterCopy(folder);
  const losses = {};
  function onProgress({ type, stage, done, loss }) {
    if (type === 'step') losses[`${stage} ${done}`] = loss;
  }
  await (await UNFINISHED[name]({ output: name, onProgress })).dispose?.();
  return losses;
}
