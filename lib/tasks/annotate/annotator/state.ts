// What an annotator is made of, and how it is saved.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { recoverFolder } from '../../../io/folder.js';
import { packagePath } from '../../../io/paths.js';
import type { DeviceOptions } from '../../../model/device.js';
import { disposeAll } from '../../../model/shared.js';
import type { Precision } from '../../../model/types.js';
import type { ProgressOptions } from '../../../progress.js';
import {
  HEAD_FILE,
  manifestShape,
  openSavedEncoder,
  type Provenance,
  provenanceOf,
  readManifestAs,
  saveModel,
  writeWeights,
} from '../../shared/store.js';
import { openHeads, tensorsOf } from './heads.js';
import type { Network } from './network.js';

export const SHIPPED_ANNOTATOR = packagePath('models', 'annotator', 'model');

export interface AnnotatorState extends Network, Provenance {}

export async function annotatorId({ encoder, heads }: Network): Promise<string> {
  const hashes = await Promise.all([encoder, ...Object.values(heads)].map((part) => part.hash()));
  return createHash('sha256')
    .update(JSON.stringify(['annotate', hashes]))
    .digest('hex')
    .slice(0, 16);
}

export function shareNetwork({ encoder, heads }: Network): void {
  for (const part of [encoder, ...Object.values(heads)]) part.share();
}

export function releaseNetwork({ encoder, heads }: Network): Promise<void> {
  return disposeAll(encoder, ...Object.values(heads));
}

export function saveAnnotator(path: string, state: AnnotatorState): Promise<void> {
  const write = (folder: string) => writeWeights(folder, state.encoder, tensorsOf(state.heads));
  return saveModel(path, state, { task: 'annotate', formatVersion: 2 }, write);
}

/** The caller owns a share of the encoder and of each head. */
export async function loadAnnotator(
  path: string,
  precision: Precision,
  options: DeviceOptions & ProgressOptions,
): Promise<AnnotatorState> {
  const folder = await recoverFolder(path);
  const manifest = await readManifestAs(folder, ['annotate'], z.object(manifestShape));
  await using encoder = await openSavedEncoder(folder, manifest, { precision }, options);
  await using heads = await openHeads(encoder, { file: join(folder, HEAD_FILE) });
  const state = { ...provenanceOf(manifest), encoder, heads: heads.byName, precision };
  shareNetwork(state);
  return state;
}
