// The folder that holds an unfinished run.
import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { z } from 'zod';
import { BertmcnError, messageOf } from '../errors.js';
import { checkJson, exists, readJson } from '../io/files.js';
import { type FolderKind, recoverFolder, refuseOutput, replaceFolder } from '../io/folder.js';
import { changesBetween, identitySchema, type RunIdentity } from './run-identity.js';
import { TRAINEE_FILES, type Trainee } from './trainee.js';
import type { Place } from './trainer-state.js';

const MANIFEST_FILE = 'checkpoint.json';
/** In V8's format, which unlike JSON keeps typed arrays and infinities as they are. */
const STATE_FILE = 'state.bin';
/** Goes up with any change to the files. Every earlier version must stay readable. */
const FORMAT_VERSION = 1;

export const JOURNAL_FOLDER: FolderKind = {
  marker: MANIFEST_FILE,
  signature: /"formatVersion"/,
  entries: [MANIFEST_FILE, STATE_FILE, ...TRAINEE_FILES],
};

const AFRESH = 'start afresh with resume: false (--no-resume)';

const manifestSchema = z.object({
  formatVersion: z.int(),
  run: identitySchema,
  /** For people: `step 7 of 12`. */
  reached: z.string(),
  /** The device and threads. */
  placement: z.string(),
  stateHash: z.string(),
});

export interface State {
  /** What the finished parts of the run gave, by name, each serialized. */
  results: Map<string, Uint8Array>;
  /** The courses of the trainee whose tensors are saved, by stage. */
  places: Map<string, Place>;
  hasBest: boolean;
  /** Over all the processes that took part. */
  seconds: number;
}

export type Entry = Pick<z.output<typeof manifestSchema>, 'run' | 'reached' | 'placement'> & { state: State };

function hashOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** A fault in a checkpoint's files says how to do without them. */
export async function reading<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof BertmcnError && error.code === 'OUT_OF_MEMORY') throw error;
    const cause = messageOf(error).replace(/\.( [A-Z][^.]*\.)*$/, '');
    const message = `The checkpoint ${folder} cannot be read: ${cause}. Delete it, or ${AFRESH}.`;
    throw new BertmcnError('BAD_CHECKPOINT', message, { cause: error });
  }
}

/** What an earlier process left of `run` in `path`, and where that lies. Another run's is refused. */
export async function readEntry(
  path: string,
  output: string,
  run: RunIdentity,
): Promise<(Entry & { folder: string }) | undefined> {
  const folder = await recoverFolder(path);
  const file = join(folder, MANIFEST_FILE);
  if (!(await exists(file))) return undefined;
  const manifest = await reading(path, async () => {
    const found = await readJson(file, z.looseObject({ formatVersion: z.int() }), 'BAD_CHECKPOINT');
    if (found.formatVersion === FORMAT_VERSION)
      return checkJson(file, found, manifestSchema, 'BAD_CHECKPOINT');
    throw new Error(`it has format version ${found.formatVersion}, and this release reads ${FORMAT_VERSION}`);
  });
  const changes = changesBetween(manifest.run, run);
  if (changes.length > 0) {
    const cause = `${path} holds an unfinished run, at ${manifest.reached}, and ${changes.join('; ')}`;
    throw refuseOutput(output, `${cause}. Repeat that run to finish it, or ${AFRESH}`);
  }
  const state: State = await reading(path, async () => {
    const bytes = await readFile(join(folder, STATE_FILE));
    if (hashOf(bytes) !== manifest.stateHash) throw new Error(`${STATE_FILE} is damaged`);
    return deserialize(bytes);
  });
  return { ...manifest, state, folder };
}

export function writeEntry(path: string, { state, ...facts }: Entry, trainee?: Trainee): Promise<void> {
  const bytes = serialize(state);
  const manifest = { formatVersion: FORMAT_VERSION, ...facts, stateHash: hashOf(bytes) };
  return replaceFolder(path, JOURNAL_FOLDER, async (folder) => {
    await trainee?.write(folder);
    await writeFile(join(folder, STATE_FILE), bytes);
    await writeFile(join(folder, MANIFEST_FILE), `${JSON.stringify(manifest, null, 2)}\n`);
  });
}
