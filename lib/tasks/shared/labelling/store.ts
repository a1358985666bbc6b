import { join } from 'node:path';
import { z } from 'zod';
import { recoverFolder } from '../../../io/folder.js';
import type { DeviceOptions } from '../../../model/device.js';
import { LinearHead } from '../../../model/heads.js';
import type { Precision } from '../../../model/types.js';
import type { ProgressOptions } from '../../../progress.js';
import {
  HEAD_FILE,
  manifestShape,
  openSavedEncoder,
  provenanceOf,
  readManifestAs,
  saveModel,
  verifyById,
  writeWeights,
} from '../store.js';
import { type LabellerState, labellerId } from './state.js';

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

export function saveLabeller(path: string, state: LabellerState): Promise<void> {
  const { task, encoder, head, labels } = state;
  const manifest = { task, pooler: encoder.settings.pooler ?? false, labels };
  return saveModel(path, state, manifest, (folder) => writeWeights(folder, encoder, head.tensors));
}

/** The caller owns a share of the encoder and of the head. */
export async function loadLabeller(
  path: string,
  precision: Precision,
  options: DeviceOptions & ProgressOptions,
): Promise<LabellerState> {
  const folder = await recoverFolder(path);
  const manifest = await readManifestAs(folder, ['tag', 'pairs'], manifestSchema);
  const { task, labels } = manifest;
  await using encoder = await openSavedEncoder(folder, manifest, { precision }, options);
  const shape = { labels: labels.length, width: encoder.width, placement: encoder.settings.placement };
  await using head = await LinearHead.read(join(folder, HEAD_FILE), shape);
  await verifyById(folder, manifest, [() => labellerId({ task, encoder, head, labels })]);
  return { ...provenanceOf(manifest), task, labels, precision, encoder: encoder.share(), head: head.share() };
}
