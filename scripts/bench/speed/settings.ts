import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { cachePath } from '../../../lib/io/paths.js';
import { defaultThreads } from '../../../lib/model/device.js';

interface Sizes {
  /** The most phrases in a bulk pass, and in a pass of one at a time. */
  bulk: number;
  single: number;
  /** The least time of a timed run of prediction. */
  seconds: number;
  stream: number;
  /** The most training steps that are timed for an epoch. */
  steps: number;
  /** For the race to an accuracy: the peer's epochs, the most that we try, and the most runs of ours. */
  race: { peerEpochs: number; mostEpochs: number; mostRuns: number; mostRows?: number };
  /** Of the model that predicts, and of its student. Absent, they are the defaults. */
  modelEpochs?: number;
  studentSteps?: number;
}

const SIZES: Record<string, Sizes> = {
  minilm: {
    bulk: 2048,
    single: 512,
    seconds: 1.2,
    stream: 1_000_000,
    steps: Infinity,
    race: { peerEpochs: 6, mostEpochs: 6, mostRuns: Infinity },
  },
  'bert-base-uncased': {
    bulk: 256,
    single: 128,
    seconds: 1,
    stream: 50_000,
    steps: 12,
    race: { peerEpochs: 4, mostEpochs: 4, mostRuns: 1 },
    modelEpochs: 0,
  },
};

const QUICK: Sizes = {
  bulk: 64,
  single: 16,
  seconds: 0.05,
  stream: 1000,
  steps: 2,
  race: { peerEpochs: 1, mostEpochs: 1, mostRuns: 1, mostRows: 128 },
  modelEpochs: 0,
  studentSteps: 2,
};

function count(name: string, given: string): number {
  if (!/^[1-9]\d*$/.test(given))
    throw new Error(`--${name} must be a whole number from 1, but got '${given}'.`);
  return Number(given);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    encoder: { type: 'string', default: 'minilm' },
    only: { type: 'string' },
    runs: { type: 'string' },
    threads: { type: 'string' },
    work: { type: 'string', default: cachePath('speed') },
    python: { type: 'string' },
    model: { type: 'string' },
    student: { type: 'string' },
    quick: { type: 'boolean', default: false },
  },
});
const { encoder, quick } = values;
if (positionals.length !== 1) throw new Error("Give the data's folder.");
if (!SIZES[encoder]) throw new Error(`--encoder must be one of: ${Object.keys(SIZES).join(', ')}.`);

export const settings = {
  data: resolve(positionals[0]),
  encoder,
  quick,
  only: values.only?.split(','),
  runs: count('runs', values.runs ?? (quick ? '1' : '5')),
  threads: values.threads ? count('threads', values.threads) : await defaultThreads(),
  python: values.python,
  model: values.model && resolve(values.model),
  student: values.student && resolve(values.student),
  sizes: quick ? QUICK : SIZES[encoder],
  /** Holds the peers' installs. */
  work: resolve(values.work),
  /** Holds this encoder's models and results. */
  folder: join(resolve(values.work), quick ? `${encoder}-quick` : encoder),
};
