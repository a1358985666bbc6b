// The folder of an encoder that was trained on its own, with the record of the run that made it.

import { join } from 'node:path';
import { z } from 'zod';
import { exists, readJson } from '../../io/files.js';
import { type FolderKind, recoverFolder, replaceFolder } from '../../io/folder.js';
import { writeManifest } from '../../io/integrity.js';
import type { Encoder } from '../../model/encoder.js';
import type { MaskedLmHead } from '../../model/heads.js';
import { ENCODER_MANIFEST, verifySavedFolder } from '../../pretrained/verify.js';
import { changesBetween, identitySchema, type RunIdentity } from '../../training/run-identity.js';
import { ENCODER_ENTRIES, requireVersion } from './store.js';

export const ENCODER_FOLDER: FolderKind = {
  marker: ENCODER_MANIFEST,
  signature: /"formatVersion"/,
  entries: [ENCODER_MANIFEST, ...ENCODER_ENTRIES],
};

const recordSchema = z.object({
  run: identitySchema,
  seconds: z.number(),
  history: z.array(z.object({ step: z.int(), loss: z.number() })),
});

type RunRecord = z.output<typeof recordSchema>;

/** The record of the encoder in `path`, if a run with this identity made it. */
export async function readRecord(path: string, run: RunIdentity): Promise<RunRecord | undefined> {
  const folder = await recoverFolder(path);
  const file = join(folder, ENCODER_MANIFEST);
  if (!(await exists(file))) return undefined;
  const found = await readJson(file, z.looseObject({ formatVersion: z.int() }), 'BAD_CHECKPOINT');
  requireVersion(path, found.formatVersion);
  const record = recordSchema.safeParse(found).data;
  if (!record || changesBetween(record.run, run).length > 0) return undefined;
  await verifySavedFolder(folder);
  return record;
}

export function saveEncoder(
  path: string,
  record: RunRecord,
  encoder: Encoder,
  head?: MaskedLmHead,
): Promise<void> {
  return replaceFolder(path, ENCODER_FOLDER, async (folder) => {
    await encoder.save(folder, head?.tensors);
    await writeManifest(join(folder, ENCODER_MANIFEST), { formatVersion: 1, ...record });
  });
}
