// What the saved models of all tasks have in common.

import { basename, isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import { checkJson, exists, readJson } from '../../io/files.js';
import { type FolderKind, replaceFolder } from '../../io/folder.js';
import { writeManifest } from '../../io/integrity.js';
import { choosePlacement, type DeviceOptions } from '../../model/device.js';
import { Encoder, type Highway, longestInput } from '../../model/encoder.js';
import { damagedModel, type StoredTensor, writeTensors } from '../../model/tensor-store.js';
import type { Precision } from '../../model/types.js';
import { POOLING_FILE } from '../../pretrained/config.js';
import { openPretrained, PRETRAINED_FILES } from '../../pretrained/index.js';
import type { PretrainedEncoder } from '../../pretrained/types.js';
import { MODEL_MANIFEST } from '../../pretrained/verify.js';
import type { EpochRecord, ProgressOptions } from '../../progress.js';

export const MANIFEST_FILE = MODEL_MANIFEST;
export const HEAD_FILE = 'head.safetensors';
const INT8_FILE = 'int8.safetensors';
export const CONCEPTS_FILE = 'concepts.jsonl';
export const EDITS_FILE = 'edits.jsonl';
export const EXAMPLES_FILE = 'examples.jsonl';
export const EXAMPLE_IDS_FILE = 'example-ids.jsonl';
export const STUDENT_FOLDER = 'student';

/**
 * Goes up when an earlier release would misread the folder. Every earlier version must go on loading, and a folder is
 * written with the lowest version that describes it.
 */
const FORMAT_VERSION = 2;

/** Everything that `Encoder.save` may write, at any depth. */
export const ENCODER_ENTRIES = [...PRETRAINED_FILES, POOLING_FILE];

export const MODEL_FOLDER: FolderKind = {
  marker: MANIFEST_FILE,
  signature: /"formatVersion"/,
  entries: [
    MANIFEST_FILE,
    HEAD_FILE,
    INT8_FILE,
    CONCEPTS_FILE,
    EDITS_FILE,
    EXAMPLES_FILE,
    EXAMPLE_IDS_FILE,
    STUDENT_FOLDER,
    ...ENCODER_ENTRIES,
    ...[HEAD_FILE, INT8_FILE, ...ENCODER_ENTRIES].map((entry) => join(STUDENT_FOLDER, entry)),
  ],
};

/** The tasks that an experiment or a worker can take. */
export const TASKS = ['normalize', 'tag', 'pairs'] as const;
export type Task = (typeof TASKS)[number];

export const MODEL_TASKS = [...TASKS, 'annotate'] as const;
export type ModelTask = (typeof MODEL_TASKS)[number];

const TASK_NAMES: Record<ModelTask, string> = {
  normalize: 'a model of concepts',
  tag: 'a tagger',
  pairs: 'a classifier of pairs',
  annotate: 'an annotator',
};

/** A validation loss can be infinite, which JSON stores as null. */
const lossSchema = z.number().catch(Number.MAX_VALUE);
const validationSchema = z.object({ accuracy: z.number(), loss: lossSchema, f1: z.number().optional() });
export const historySchema = z
  .array(z.object({ epoch: z.int(), loss: lossSchema, validation: validationSchema.optional() }))
  .default([]);

export const manifestShape = {
  formatVersion: z.int().min(1).max(FORMAT_VERSION),
  modelId: z.string(),
  encoder: z.string(),
  casing: z.enum(['cased', 'uncased']),
  pooling: z.enum(['cls', 'mean']),
  maxTokens: z.int().min(3),
  training: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  history: historySchema,
  /** Release 0.1.0 wrote neither. */
  checksums: z.record(z.string(), z.string()).optional(),
  manifestChecksum: z.string().optional(),
};

/** The name under which a model records the encoder that it started from. An absolute path is not recorded. */
export function originOf({ name }: PretrainedEncoder): string {
  return isAbsolute(name) ? basename(name) : name;
}

export function requireVersion(folder: string, formatVersion: number): void {
  if (formatVersion <= FORMAT_VERSION) return;
  const cause = `${folder} has format version ${formatVersion}, and this release reads up to ${FORMAT_VERSION}`;
  throw new BertmcnError('BAD_MODEL', `${cause}. Upgrade bertmcn.`);
}

/** Reads a manifest, and checks only its format version and its task. */
async function openManifest(folder: string): Promise<{ task: ModelTask; manifest: unknown }> {
  const file = join(folder, MANIFEST_FILE);
  if (!(await exists(folder))) {
    throw new BertmcnError(
      'NOT_FOUND',
      `There is no model at ${folder}. Give the folder that training wrote, 'medical' or 'starter'.`,
    );
  }
  if (!(await exists(file))) {
    const remedy =
      'An encoder must be trained or indexed first (see train), and a TorchScript file opens with loadTorchScript.';
    throw new BertmcnError(
      'BAD_MODEL',
      `${folder} is not a saved model: it has no ${MANIFEST_FILE}. ${remedy}`,
    );
  }
  const manifest = await readJson(file, z.looseObject({ formatVersion: z.int() }), 'BAD_MODEL');
  requireVersion(folder, manifest.formatVersion);
  return { manifest, ...checkJson(file, manifest, z.object({ task: z.enum(MODEL_TASKS) }), 'BAD_MODEL') };
}

export async function readTask(folder: string): Promise<ModelTask> {
  return (await openManifest(folder)).task;
}

export function wrongTask(folder: string, found: ModelTask, wanted: ModelTask): BertmcnError {
  const remedy =
    found === 'annotate' && wanted === 'normalize'
      ? ' An annotator codes nothing itself: give it to annotate as the annotator, beside such a model.'
      : '';
  return new BertmcnError(
    'UNSUPPORTED',
    `${folder} is ${TASK_NAMES[found]}, and this needs ${TASK_NAMES[wanted]}.${remedy}`,
  );
}

export async function readManifestAs<Schema extends z.ZodType>(
  folder: string,
  tasks: ModelTask[],
  schema: Schema,
): Promise<z.output<Schema>> {
  const { task, manifest } = await openManifest(folder);
  if (!tasks.includes(task)) throw wrongTask(folder, task, tasks[0]);
  return checkJson(join(folder, MANIFEST_FILE), manifest, schema, 'BAD_MODEL');
}

/** What every saved model records about where it came from. */
export interface Provenance {
  modelId: string;
  /** The encoder that training started from. */
  origin: string;
  training: Record<string, string | number | boolean>;
  history: EpochRecord[];
}

/** A model's id as callers see it. Another precision than fp32 gives slightly other answers, so it is part of the id. */
export function publicModelId({ modelId, precision }: { modelId: string; precision: Precision }): string {
  return precision === 'fp32' ? modelId : `${modelId}-${precision}`;
}

/** Writes the encoder's Hugging Face folder, and beside it what that has no place for: the head, the highway layer and the int8 weights. */
export async function writeWeights(
  folder: string,
  encoder: Encoder,
  head: StoredTensor[] = [],
): Promise<void> {
  await encoder.save(folder);
  await encoder.saveInt8(join(folder, INT8_FILE));
  await writeTensors(join(folder, HEAD_FILE), [...head, ...encoder.highwayTensors]);
}

/**
 * Replaces the model at `path` in one step. `manifest` has the task's own fields, and `write` writes the task's files.
 */
export function saveModel(
  path: string,
  { encoder, modelId, origin, training, history }: Provenance & { encoder: Encoder },
  { task, formatVersion = 1, ...own }: { task: ModelTask; formatVersion?: number },
  write: (folder: string) => Promise<void>,
): Promise<void> {
  const { pooling, maxTokens } = encoder.settings;
  const { casing } = encoder.pretrained.tokenizer;
  const manifest = {
    formatVersion,
    task,
    modelId,
    encoder: origin,
    casing,
    pooling,
    maxTokens,
    ...own,
    training,
    history,
  };
  return replaceFolder(path, MODEL_FOLDER, async (folder) => {
    await write(folder);
    await writeManifest(join(folder, MANIFEST_FILE), manifest);
  });
}

/** The fields of a manifest that `saveModel` adds to the task's own. */
export type CommonManifest = z.output<z.ZodObject<typeof manifestShape>>;

export function provenanceOf({ modelId, encoder, training, history }: CommonManifest): Provenance {
  return { modelId, origin: encoder, training, history };
}

/**
 * Checks a loaded model that has no checksums against its id, which is a hash of most of it. `ids` gives the ids
 * that its content may have had.
 */
export async function verifyById(
  folder: string,
  { formatVersion, manifestChecksum, modelId }: CommonManifest,
  ids: (() => Promise<string>)[],
): Promise<void> {
  if (manifestChecksum !== undefined || formatVersion > 1) return;
  for (const id of ids) if ((await id()) === modelId) return;
  throw damagedModel(
    folder,
    `it is damaged or was edited, since its files no longer give its modelId ${modelId}`,
  );
}

/**
 * Opens the encoder that `writeWeights` saved in `folder`, or in its `part`, ready to predict at `precision`. It
 * must not be trained. Opening a model's folder verifies all of its files.
 */
export async function openSavedEncoder(
  folder: string,
  manifest: CommonManifest & { highway?: Highway; pooler?: boolean },
  { precision, part = '' }: { precision: Precision; part?: string },
  options: DeviceOptions & ProgressOptions,
): Promise<Encoder> {
  const { casing, pooling, maxTokens, highway = false, pooler, checksums } = manifest;
  const { signal } = options;
  const [placement, pretrained] = await Promise.all([
    choosePlacement(options),
    openPretrained(join(folder, part), { casing, signal }),
  ]);
  const limit = longestInput(pretrained.config);
  if (maxTokens > limit)
    throw damagedModel(join(folder, MANIFEST_FILE), `maxTokens is above the encoder's ${limit}`);
  // Only a file that has been verified is trusted without being read, or is taken to match the fp32 weights.
  const isReadOnly = checksums !== undefined;
  const int8File = checksums?.[join(part, INT8_FILE)] && join(folder, part, INT8_FILE);
  await using encoder = await Encoder.open(
    pretrained,
    { pooling, pooler, highway, maxTokens, placement },
    { highwayFile: join(folder, part, HEAD_FILE), isReadOnly, signal },
  );
  await encoder.prepare(precision, int8File);
  return encoder.share();
}
