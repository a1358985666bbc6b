import { join } from 'node:path';
import { openPretrained } from '../../../../lib/pretrained/index.js';
import { cachedValue, digest } from '../cache.js';
import type { EpochJob } from '../contestants/epoch.js';
import type { Sample } from '../contestants/protocol.js';
import type { AccuracySample, TrainJob } from '../contestants/train.js';
import { askAPatient, cadec, readRows } from '../data.js';
import { interleave, pythonVersions, runNode, runPython } from '../processes.js';
import { describeMachine, figure, type Line } from '../report.js';
import { settings } from '../settings.js';

const { encoder, threads, sizes } = settings;
const against = 'Hugging Face transformers';
const WARM_UP_STEPS = 3;

/** The peer's job, less its data. The recipe's names are those of our own options. */
async function classifier(epochs: number) {
  const { name, revision, config, pooling = 'cls' } = await openPretrained(encoder);
  const learningRate = config.hiddenSize > 512 ? 5e-5 : 1e-4;
  const recipe = { epochs, pooling, batchSize: 32, learningRate, headLearningRate: 1e-3 };
  return { encoder: name, revision, threads, recipe };
}

const versions = async () => (await pythonVersions('transformers', 'torch')).join(', ');
const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export async function epoch(): Promise<Line[]> {
  const { rows: data } = await readRows(cadec.train.data);
  // The warm-up pushes the timed steps into a second epoch.
  const peerJob = await classifier(2);
  const { recipe } = peerJob;
  const steps = Math.ceil(data.length / recipe.batchSize);
  const window = { skipped: WARM_UP_STEPS, timed: Math.min(steps, sizes.steps) };
  const job: EpochJob = { window, options: { ...recipe, data, encoder, threads, device: 'cpu' } };
  const samples = await interleave<Sample>(
    () => runNode('epoch', job),
    () => runPython('train', { ...peerJob, data, window }),
  );
  const note = [
    `${data.length} rows in ${steps} steps; ${window.timed} are timed, after ${window.skipped} to warm up.`,
    `Both train every weight and a linear head on ${recipe.pooling} pooling, with dropout and clipping.`,
    `The peer pads to the longest of each batch and uses fused AdamW; ${await versions()}.`,
  ].join(' ');
  return [{ work: 'One epoch, CADEC', against, unit: 's', ...samples, note }];
}

/** Trains for more and more epochs. Returns the first run that is accurate enough, or else the best. */
async function fewestEpochs(job: TrainJob, target: number): Promise<AccuracySample> {
  const trials: AccuracySample[] = [];
  for (let epochs = 0; epochs <= sizes.race.mostEpochs; epochs++) {
    trials.push(await runNode('train', { ...job, epochs }));
    if (trials[epochs].accuracy >= target) break;
  }
  return trials.reduce((best, trial) => (trial.accuracy > best.accuracy ? trial : best));
}

export async function toAccuracy(): Promise<Line[]> {
  const { peerEpochs, mostRuns, mostRows } = sizes.race;
  const { rows, names } = await readRows(askAPatient.train.data);
  const data = rows.slice(0, mostRows);
  const validation = (await readRows(askAPatient.train.validation)).rows.slice(0, mostRows);
  const peerJob = { ...(await classifier(peerEpochs)), data, validation };
  const key = digest(peerJob, await versions(), await describeMachine());
  const peer = await cachedValue(join(settings.folder, `peer-training-${key}.json`), () =>
    runPython<AccuracySample>('train', peerJob),
  );

  const terminology = [...names].map(([id, name]) => ({ id, name }));
  const job: TrainJob = { data, validation, terminology, encoder, threads, device: 'cpu' };
  const first = await fewestEpochs(job, peer.accuracy);
  const { epochs, accuracy } = first;
  const ours = accuracy >= peer.accuracy ? [first] : [];
  while (ours.length > 0 && ours.length < Math.min(settings.runs, mostRuns)) {
    ours.push(await runNode('train', { ...job, epochs }));
  }
  const note = [
    `${data.length} training and ${validation.length} validation rows.`,
    `The peer's classifier trains for ${peerEpochs} epochs at a rate of ${peerJob.recipe.learningRate}, and is best,`,
    `at ${percent(peer.accuracy)}, after ${figure(peer.epochs)}. Its time leaves out loading and validation.`,
    `That run is long, so it is made once and kept; ${await versions()}.`,
    ours.length > 0
      ? `Our default recipe reaches ${percent(accuracy)} with \`epochs: ${epochs}\`, timed over all of \`train\`.`
      : `We do not reach that: our best is ${percent(accuracy)} with \`epochs: ${epochs}\`, in ${figure(first.value)} s.`,
  ].join(' ');
  return [{ work: "To the peer's accuracy, AskAPatient", against, unit: 's', ours, peer: [peer], note }];
}
