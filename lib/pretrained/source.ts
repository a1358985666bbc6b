import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { BertmcnError, fileError } from '../errors.js';
import { exists, statIfExists } from '../io/files.js';
import type { ProgressOptions } from '../progress.js';
import { CONVERT_TENSORFLOW } from './errors.js';
import { listPresets, type Preset, shippedEncoder } from './presets.js';
import { verifySavedFolder } from './verify.js';

/** Where a pretrained encoder's files come from: a folder or a hub repository. */
export interface ModelSource {
  name: string;
  revision?: string;
  preset?: Preset;
  /** A local path, after a download if need be, or `undefined` if there is no such file. */
  file(name: string): Promise<string | undefined>;
  /** The top-level entries of a folder. It is empty for a hub repository. */
  listing: string[];
}

const HUB_ID = /^\w[\w.-]*\/\w[\w.-]*(@.+)?$/;

/** An existing folder wins over a preset, and a preset over a hub id. */
export async function openSource(encoder: string, options: ProgressOptions): Promise<ModelSource> {
  const found = await statIfExists(encoder);
  if (found?.isDirectory()) return openFolder(resolve(encoder), options);

  const presets = await listPresets();
  const wanted = encoder.toLowerCase();
  const preset = presets.find((one) => one.name === wanted || ('hubId' in one && one.hubId === encoder));
  if (preset && 'shipped' in preset) return openFolder(shippedEncoder(preset.name), options);
  if (preset && !('hubId' in preset)) {
    const conversion = preset.format === 'tensorflow' ? `${CONVERT_TENSORFLOW}. Then ` : '';
    const message =
      `The encoder '${preset.name}' has no copy on the hub. ${preset.published}. ` +
      `Once you have it, ${conversion}pass its folder as the encoder.`;
    throw new BertmcnError('NOT_FOUND', message);
  }
  if (!preset && found) {
    throw new BertmcnError('INVALID_OPTION', `${encoder} is a file. Pass the folder that holds it.`);
  }
  if (!preset && !HUB_ID.test(encoder)) {
    const names = presets.map(({ name }) => name);
    const advice = /[/\\]/.test(encoder) ? 'Check the path.' : `Did you mean '${closest(wanted, names)}'?`;
    const message = `'${encoder}' is not a folder, a preset or a hub id (owner/name). ${advice}`;
    throw new BertmcnError('NOT_FOUND', message);
  }
  const { signal, onProgress } = options;
  const { openHubRepo } = await import('./hub.js');
  const repo = await openHubRepo(preset?.hubId ?? encoder, { signal, onProgress });
  return { name: repo.id, revision: repo.commit, preset, file: (name) => repo.file(name), listing: [] };
}

async function openFolder(folder: string, { signal }: ProgressOptions): Promise<ModelSource> {
  await verifySavedFolder(folder, signal);
  const listing = await readdir(folder).catch((error: unknown) => {
    throw fileError(error, 'read', folder);
  });
  const file = async (name: string) => ((await exists(join(folder, name))) ? join(folder, name) : undefined);
  return { name: folder, file, listing };
}
