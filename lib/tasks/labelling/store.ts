import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import { recoverFolder, replaceFolder } from '../../io/folder.js';
import type { Precision } from '../../model/addon.js';
import { choosePlacement, type DeviceOptions } from '../../model/device.js';
import { Encoder, longestInput } from '../../model/encoder.js';
import { openPretrained } from '../../pretrained/index.js';
import { readSafetensors, writeSafetensors } from '../../pretrained/safetensors.js';
import type { ProgressOptions } from '../../progress.js';
import { headShapes } from '../../training/footprint.js';
import {
  FORMAT_VERSION,
  HEAD_FILE,
  MANIFEST_FILE,
  MODEL_FOLDER,
  manifestShape,
  readManifestAs,
} from '../saved.js';
import type { LabellerParts } from './parts.js';

const manifestSchema = z
  .object({
    ...manifestShape,
    task: z.enum(['tag', 'pairs']),
    pooler: z.boolean(),
    labels: z.array(z.string()).min(2),
  })
  .refine(
    ({ task, labels }) =>
      task !== 'tag' ||
      (labels.length % 2 === 1 && labels.every((tag, at) => tag.startsWith(at === 0 ? 'O' : 'IB'[at % 2]))),
    'expected the labels O, then B- and I- of each type',
  );

export async function saveLabeller(path: string, parts: LabellerParts): Promise<void> {
  const { task, modelId, encoder, labels, training, history } = parts;
  const { pooling, pooler = false, maxTokens } = encoder.settings;
  const { casing } = encoder.checkpoint.tokenizer;
  const manifest: z.output<typeof manifestSchema> = {
    formatVersion: FORMAT_VERSION,
    task,
    modelId,
    encoder: parts.origin,
    casing,
    pooling,
    pooler,
    maxTokens,
    labels,
    training,
    history,
  };
  const head = headShapes(labels.length, encoder.width).map(([name, shape]) => ({
    name,
    shape,
    dtype: 'float32' as const,
  }));
  await replaceFolder(path, MODEL_FOLDER, async (folder) => {
    await encoder.save(folder);
    await writeSafetensors(join(folder, HEAD_FILE), head, (...place) =>
      encoder.addon.writeTensor(encoder.tensors, ...place),
    );
    await writeFile(join(folder, MANIFEST_FILE), `${JSON.stringify(manifest, null, 2)}\n`);
  });
}

/** The caller owns a share of the encoder. */
export async function loadLabeller(
  path: string,
  precision: Precision,
  options: DeviceOptions & ProgressOptions,
): Promise<LabellerParts> {
  const { signal } = options;
  const folder = await recoverFolder(path);
  const {
    casing,
    pooling,
    pooler,
    maxTokens,
    encoder: origin,
    formatVersion,
    ...rest
  } = await readManifestAs(folder, ['tag', 'pairs'], manifestSchema);
  const refuse = (file: string, cause: string) =>
    new BertmcnError('BAD_MODEL', `${join(folder, file)}: ${cause}. Get a fresh copy of the model.`);
  const checkpoint = await openPretrained(folder, { casing, signal });
  if (maxTokens > longestInput(checkpoint.config))
    throw refuse(MANIFEST_FILE, "maxTokens is above the encoder's limit");
  const saved = await readSafetensors(join(folder, HEAD_FILE));
  const placement = await choosePlacement(options);
  await using encoder = await Encoder.open(
    checkpoint,
    { pooling, pooler, highway: false, maxTokens, placement },
    { signal },
  );
  for (const [name, shape] of headShapes(rest.labels.length, encoder.width)) {
    const source = saved.get(name);
    if (source?.shape.join() !== shape.join()) throw refuse(HEAD_FILE, `${name} is missing or misshapen`);
    await encoder.addon.readTensor(encoder.tensors, name, source, 'float32');
  }
  await encoder.prepare(precision);
  return { ...rest, origin, precision, encoder: encoder.share() };
}
