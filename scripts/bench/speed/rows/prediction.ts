import type { Precision } from '../../../../lib/index.js';
import { readManifest } from '../../../../lib/tasks/normalize/store/manifest.js';
import { cachedValue, digest } from '../cache.js';
import type { OnnxJob } from '../contestants/onnx-runtime.js';
import type { PeerJob } from '../contestants/peer.js';
import type { PredictJob } from '../contestants/predict.js';
import type { ThroughputSample } from '../contestants/throughput.js';
import { mixedPhrases, testPhrases } from '../data.js';
import { derivedPath, exportFolder, modelFolder, referenceVectors, studentFolder } from '../models.js';
import { interleave, nodePeers, nodeVersion, runNode } from '../processes.js';
import { describeMachine, figure, type Line } from '../report.js';
import { settings } from '../settings.js';

const { threads, sizes } = settings;
const { seconds } = sizes;
const unit = 'phrases/s';
const TRANSFORMERS_JS = 'transformers.js fp32, batches of 32';
const BATCH_SIZES = settings.quick ? [32] : [8, 16, 32, 64, 128];
const GRAPHS = ['fused-int8', 'plain-int8'] as const;
const CALLERS = 64;
/** Below this mean cosine, a peer is not computing our vectors. */
const LEAST_AGREEMENT = { fp32: 0.9999, int8: 0.7 };

export const bulkPhrases = mixedPhrases.slice(0, sizes.bulk);

export async function runOurs(precision: Precision, phrases: string[], more?: Partial<PredictJob>) {
  const job: PredictJob = { model: await modelFolder(), precision, phrases, threads, seconds, ...more };
  return runNode<ThroughputSample>('predict', job);
}

async function runPeer(phrases: string[], more: Pick<PeerJob, 'batchSize'> & Partial<OnnxJob>) {
  const job: PeerJob = {
    packages: await nodePeers(),
    model: await modelFolder(),
    exported: await exportFolder(),
    reference: await referenceVectors(),
    phrases,
    threads,
    seconds,
    ...more,
  };
  const name = more.graph ? 'onnx-runtime' : 'transformers-js';
  const sample = await runNode<ThroughputSample>(name, job);
  if (!(Number(sample.agreement) >= LEAST_AGREEMENT[more.graph ? 'int8' : 'fp32'])) {
    throw new Error(`${name} does not compute our vectors: their mean cosine is ${sample.agreement}.`);
  }
  return sample;
}

const passOf = (phrases: string[]) => `${phrases.length} phrases a pass`;
const cosineOf = ([{ agreement }]: ThroughputSample[]) => agreement?.toFixed(4);

export async function bulkFp32(): Promise<Line[]> {
  const samples = await interleave(
    () => runOurs('fp32', bulkPhrases),
    () => runPeer(bulkPhrases, { batchSize: 32 }),
  );
  const version = await nodeVersion('@huggingface/transformers');
  const note = `${passOf(bulkPhrases)}; ${version}. Its mean cosine with our vectors: ${cosineOf(samples.peer)}.`;
  return [{ work: 'Bulk, fp32', against: TRANSFORMERS_JS, unit, ...samples, note }];
}

/** ONNX Runtime's fastest graph and batch size on this machine. */
async function probe(phrases: string[], batchSizes: number[]) {
  const key = digest(phrases.length, batchSizes, await nodePeers(), await describeMachine());
  return cachedValue(await derivedPath(`probe-${key}.json`), async () => {
    const trials = [];
    // Twice over, so that a busy moment does not rule out the best.
    for (const graph of [...GRAPHS, ...GRAPHS]) {
      for (const batchSize of batchSizes) {
        trials.push({ graph, batchSize, rate: (await runPeer(phrases, { graph, batchSize })).value });
      }
    }
    return trials.reduce((best, trial) => (trial.rate > best.rate ? trial : best));
  });
}

async function againstOnnx(work: string, phrases: string[], callers?: 1): Promise<Line[]> {
  const batchSizes = callers ? [1] : BATCH_SIZES;
  const { graph, batchSize } = await probe(phrases, batchSizes);
  const reference = await referenceVectors();
  const samples = await interleave(
    () => runOurs('int8', phrases, { callers, reference }),
    () => runPeer(phrases, { graph, batchSize }),
  );
  const note = [
    `${passOf(phrases)}; ${await nodeVersion('onnxruntime-node')} with the ${graph} graph,`,
    `the best of the fused and the plain one in batches of ${batchSizes.join(', ')}.`,
    `Mean cosine with our fp32 vectors: ours ${cosineOf(samples.ours)}, the peer's ${cosineOf(samples.peer)}.`,
  ].join(' ');
  const against = `onnxruntime-node int8${callers ? '' : `, sorted, batches of ${batchSize}`}`;
  return [{ work, against, unit, ...samples, note }];
}

export const bulkInt8 = () => againstOnnx('Bulk, int8', bulkPhrases);
export const singleInt8 = () => againstOnnx('One at a time, int8', mixedPhrases.slice(0, sizes.single), 1);

export async function concurrent(): Promise<Line[]> {
  const lines: Line[] = [];
  for (const precision of ['fp32', 'int8'] as const) {
    const samples = await interleave(
      () => runOurs(precision, bulkPhrases, { callers: CALLERS }),
      () => runOurs(precision, bulkPhrases),
    );
    const work = `${CALLERS} concurrent calls, ${precision}`;
    const note = `${passOf(bulkPhrases)}. Each caller sends its next phrase when its last is answered.`;
    lines.push({ work, against: 'our own bulk rate', unit, ...samples, note });
  }
  return lines;
}

/** The student's speed depends on how much it hands to the teacher, so it gets an easier and a harder set. */
export async function distilled(): Promise<Line[]> {
  const model = await studentFolder();
  const { handOffBelow, training } = await readManifest(model);
  const handOff = handOffBelow ? `hands off below ${figure(handOffBelow)}` : 'hands nothing off';
  const student = `The student keeps ${training.distillLayers} of the layers and ${handOff}.`;
  const sets = [
    { name: "CADEC's test phrases", phrases: testPhrases.slice(0, sizes.bulk), about: '' },
    { name: 'mixed phrases', phrases: bulkPhrases, about: ', many of them of concepts that the model lacks' },
  ];
  const lines: Line[] = [];
  for (const { name, phrases, about } of sets) {
    const samples = await interleave(
      () => runOurs('int8', phrases, { model }),
      () => runPeer(phrases, { batchSize: 32 }),
    );
    const note = `${passOf(phrases)}${about}. ${student}`;
    lines.push({ work: `Distilled, int8, ${name}`, against: TRANSFORMERS_JS, unit, ...samples, note });
  }
  return lines;
}
