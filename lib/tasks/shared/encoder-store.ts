// The folder of an encoder that was trained on its own, with the record of the run that made it.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { exists, readJson } from '../../io/files.js';
import { type FolderKind, recoverFolder, replaceFolder } from '../../io/folder.js';
import type { Encoder } from '../../model/encoder.js';
import type { MaskedLmHead } from '../../model/heads.js';
import { changesBetween, identitySchema, type RunIdentity } from '../../training/run-identity.js';
import { ENCODER_ENTRIES, requireVersion } from './store.js';

const RECORD_FILE = 'pretraining.json';

export const ENCODER_FOLDER: FolderKind = {
  marker: RECORD_FILE,
  signature: /"formatVersion"/,
  entries: [RECORD_FILE, ...ENCODER_ENTRIES],
};

const recordSchema = z.object({
  run: identitySchema,
  seconds: z.number(),
  history: z.array(z.object({ step: z.int(), loss: z.number() })),
});

type RunRecord = z.output<typeof recordSchema>;

/** The record of the encoder in `path`, if a run with this identity made it. */
export async function readRecord(path: string, run: RunIdentity): Promise<RunRecord | undefined> {
  const file = join(await recoverFolder(path), RECORD_FILE);
  if (!(await exists(file))) return undefined;
  const found = await readJson(file, z.looseObject({ formatVersion: z.int() }), 'BAD_CHECKPOINT');
  requireVersion(path, found.formatVersion);
  const record = recordSchema.safeParse(found).data;
  return record && changesBetween(record.run, run).length === 0 ? record : undefined;
}

export function saveEncoder(
  path: string,
  record: RunRecord,
  encoder: Encoder,
  head?: MaskedLmHead,
): Promise<void> {
  return replaceFolder(path, ENCODER_FOLDER, async (folder) => {
    await encoder.save(folder, head?.tensors);
    const text = JSON.stringify({ formatVersion: 1, ...record }, null, 2);
    await writeFile(join(folder, RECORD_FILE), `${text}\n`);
  });
}
