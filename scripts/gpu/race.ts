// Times training and prediction against Hugging Face, one process after another.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defaultThreads } from '../../lib/model/device.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import type { EpochJob } from '../bench/speed/contestants/epoch.js';
import type { Sample } from '../bench/speed/contestants/protocol.js';
import type { Workload } from './data.js';
import type { PredictJob } from './predict.js';
import { runContestant } from './processes.js';
import { settings } from './settings.js';

/** In phrases a second. */
export interface Rates {
  training: number;
  prediction: number;
}

export interface Race {
  encoder: string;
  ours: Rates;
  peer: Rates & { hardware: string; versions: string };
}

interface Recipe {
  encoder: string;
  pooling: 'cls' | 'mean';
  threads: number;
  batchSize: number;
  learningRate: number;
}

const { device, onGpu, sizes } = settings;
const NODE = [process.execPath, '--import=tsx'];

async function timeTraining(recipe: Recipe, { rows }: Workload): Promise<number> {
  // The contestant stops the run at the end of the window, which must therefore come before its last step.
  const job: EpochJob = {
    window: sizes.window,
    options: { ...recipe, device, data: rows, epochs: 2 },
  };
  const epoch = await runContestant<Sample>([...NODE, 'scripts/bench/speed/contestants/epoch.ts'], job);
  return rows.length / epoch.value;
}

async function timePrediction({ encoder, pooling, threads }: Recipe, workload: Workload): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), 'bertmcn-gpu-'));
  const namesOnly = {
    terminology: workload.concepts,
    epochs: 0,
    lend: false,
    balance: false,
    annotator: false,
  };
  const job: PredictJob = {
    phrases: workload.phrases,
    seconds: sizes.seconds,
    threads,
    index: { ...namesOnly, encoder, pooling, device, threads, output: join(folder, 'model') },
    load: { task: 'normalize', device, threads, precision: onGpu ? 'fp16' : 'fp32', cache: 0 },
  };
  try {
    return (await runContestant<Sample>([...NODE, 'scripts/gpu/predict.ts'], job)).value;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function race(encoder: string, workload: Workload, python: string): Promise<Race> {
  const { name, revision = null, pooling = 'cls' } = await openPretrained(encoder);
  const threads = await defaultThreads();
  const recipe = { encoder, pooling, threads, batchSize: workload.batchSize, learningRate: 5e-5 };
  const peerJob = { ...workload, encoder: name, revision, recipe, device, threads };
  const { window, seconds } = sizes;
  return {
    encoder,
    ours: {
      training: await timeTraining(recipe, workload),
      prediction: await timePrediction(recipe, workload),
    },
    peer: await runContestant([python, 'scripts/gpu/peer.py'], { ...peerJob, window, seconds }),
  };
}
