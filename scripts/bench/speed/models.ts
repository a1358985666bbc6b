// The model that predicts, its student, and its export for the peers. Each is made once.
import { join } from 'node:path';
import { distill, load, train } from '../../../lib/index.js';
import { readManifest } from '../../../lib/tasks/normalize/store/manifest.js';
import { cachedFolder, cachedValue, digest } from './cache.js';
import type { ThroughputJob } from './contestants/throughput.js';
import { cadec, mixedPhrases } from './data.js';
import { runPython } from './processes.js';
import { settings } from './settings.js';

const { encoder, threads, sizes } = settings;
const placement = { device: 'cpu', threads } as const;
const REFERENCE_PHRASES = 64;

export async function modelFolder(): Promise<string> {
  if (settings.model) return settings.model;
  return cachedFolder(join(settings.folder, 'model'), async (output) => {
    await (
      await train({
        ...cadec.train,
        ...placement,
        encoder,
        lend: false,
        balance: false,
        epochs: sizes.modelEpochs,
        output,
      })
    ).dispose();
  });
}

/** A path for something that is made from the model, and so must be made again for another. */
export async function derivedPath(name: string): Promise<string> {
  const { modelId } = await readManifest(await modelFolder());
  return join(settings.folder, `${digest(modelId)}-${name}`);
}

export async function studentFolder(): Promise<string> {
  if (settings.student) return settings.student;
  return cachedFolder(await derivedPath('student'), async (output) => {
    await using teacher = await load(await modelFolder(), placement);
    await (
      await distill({ teacher, phrases: cadec.train.data, steps: sizes.studentSteps, output })
    ).dispose();
  });
}

export async function exportFolder(): Promise<string> {
  const model = await modelFolder();
  return cachedFolder(await derivedPath('onnx'), (output) => runPython('export', { model, output }));
}

export async function referenceVectors(): Promise<ThroughputJob['reference']> {
  return cachedValue(await derivedPath('vectors.json'), async () => {
    await using model = await load(await modelFolder(), placement);
    const texts = mixedPhrases.slice(0, REFERENCE_PHRASES);
    return (await model.embed(texts)).map((vector, row) => ({ text: texts[row], vector: [...vector] }));
  });
}
