// Reads and writes the checkpoint, which is the folder that holds an unfinished run.

import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { z } from 'zod';
import { BertmcnError, joinMessages, messageOf, msg, option } from '../errors.js';
import { checkJson, exists, readJson } from '../io/files.js';
import { type FolderKind, recoverFolder, replaceFolder } from '../io/folder.js';
import { verifyFolder, writeManifest } from '../io/integrity.js';
import { TRAINER_FILES, type Trainer } from '../model/trainer.js';
import { changesBetween, identitySchema, type RunIdentity } from './run-identity.js';
import type { TrainerState } from './trainer-state.js';

const MANIFEST_FILE = 'checkpoint.json';
/** In V8's format, which unlike JSON keeps typed arrays and infinities as they are. */
const STATE_FILE = 'state.bin';
/** Goes up with any change that an earlier release would misread. Every earlier version must stay readable. */
const FORMAT_VERSION = 1;

export const CHECKPOINT_FOLDER: FolderKind = {
  marker: MANIFEST_FILE,
  signature: /"formatVersion"/,
  entries: [MANIFEST_FILE, STATE_FILE, ...TRAINER_FILES],
};

const AFRESH = msg`start afresh with ${option('resume', false)}`;

const manifestSchema = z.object({
  formatVersion: z.int(),
  run: identitySchema,
  /** How far the run has come, for messages: `step 7 of 12`. */
  reached: z.string(),
  /** The device and threads. */
  placement: z.string(),
  stateHash: z.string(),
});

/** What `state.bin` holds. Its fields' names, and the names of parts and stages, are a saved format. */
export interface RunState {
  /** The serialized results of the parts of the run that have finished, by the parts' names. */
  results: Map<string, Uint8Array>;
  /** The state of each loop of the trainer whose tensors are saved, by stage. */
  places: Map<string, TrainerState>;
  hasBest: boolean;
  /** The training time, summed over all the processes that took part. */
  seconds: number;
}

export type Checkpoint = Pick<z.output<typeof manifestSchema>, 'run' | 'reached' | 'placement'> & {
  state: RunState;
};

function hashOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** Turns any failure to read the checkpoint into an error that says how to do without it. */
export async function withCheckpointErrors<Result>(
  folder: string,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof BertmcnError && error.code === 'OUT_OF_MEMORY') throw error;
    const cause = messageOf(error).replace(/\.( [A-Z][^.]*\.)*$/, '');
    const message = msg`The checkpoint ${folder} cannot be read: ${cause}. Delete it, or ${AFRESH}.`;
    throw new BertmcnError('BAD_CHECKPOINT', message, { cause: error });
  }
}

/** The identity of the run in `path`. If that is missing or damaged there is none, and `readCheckpoint` says why. */
export function readIdentity(path: string): Promise<RunIdentity | undefined> {
  return readJson(join(path, MANIFEST_FILE), manifestSchema, 'BAD_CHECKPOINT').then(
    ({ run }) => run,
    () => undefined,
  );
}

/** The checkpoint that an earlier process left in `path`, if any. One that belongs to another run is refused. */
export async function readCheckpoint(
  path: string,
  output: string,
  run: RunIdentity,
): Promise<(Checkpoint & { folder: string }) | undefined> {
  const folder = await recoverFolder(path);
  const file = join(folder, MANIFEST_FILE);
  if (!(await exists(file))) return undefined;
  const manifest = await withCheckpointErrors(path, async () => {
    const found = await readJson(file, z.looseObject({ formatVersion: z.int() }), 'BAD_CHECKPOINT');
    if (found.formatVersion !== FORMAT_VERSION)
      throw new Error(
        `it has format version ${found.formatVersion}, and this release reads ${FORMAT_VERSION}`,
      );
    await verifyFolder(file, { code: 'BAD_CHECKPOINT', advice: 'Get a fresh copy of it.' });
    return checkJson(file, found, manifestSchema, 'BAD_CHECKPOINT');
  });
  const changes = changesBetween(manifest.run, run);
  if (changes.length > 0) {
    const cause = msg`${path} holds an unfinished run, at ${manifest.reached}, and ${joinMessages(changes, '; ')}`;
    const advice = msg`Repeat that run to finish it, or ${AFRESH}.`;
    throw new BertmcnError('OUTPUT_REFUSED', msg`Will not write to ${output}: ${cause}. ${advice}`);
  }
  const state: RunState = await withCheckpointErrors(path, async () => {
    const bytes = await readFile(join(folder, STATE_FILE));
    if (hashOf(bytes) !== manifest.stateHash) throw new Error(`${STATE_FILE} is damaged`);
    return deserialize(bytes);
  });
  return { ...manifest, state, folder };
}

export function writeCheckpoint(
  path: string,
  { state, ...facts }: Checkpoint,
  trainer?: Trainer,
): Promise<void> {
  const bytes = serialize(state);
  const manifest = { formatVersion: FORMAT_VERSION, ...facts, stateHash: hashOf(bytes) };
  return replaceFolder(path, CHECKPOINT_FOLDER, async (folder) => {
    await trainer?.write(folder);
    await writeFile(join(folder, STATE_FILE), bytes);
    await writeManifest(join(folder, MANIFEST_FILE), manifest);
  });
}
