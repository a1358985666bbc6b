// What the saved models of all tasks have in common.
import { basename, isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import { checkJson, exists, readJson } from '../io/files.js';
import type { FolderKind } from '../io/folder.js';
import { POOLING_FILE } from '../pretrained/config.js';
import { PRETRAINED_FILES } from '../pretrained/index.js';
import type { PretrainedEncoder } from '../pretrained/types.js';

export const MANIFEST_FILE = 'bertmcn.json';
export const HEAD_FILE = 'head.safetensors';
export const CONCEPTS_FILE = 'concepts.jsonl';
export const EDITS_FILE = 'edits.jsonl';
export const EXAMPLES_FILE = 'examples.jsonl';
export const STUDENT_FOLDER = 'student';

/** Goes up when an earlier release would misread the folder. Every earlier version must go on loading. */
export const FORMAT_VERSION = 1;

/** All that `Encoder.save` may write, at any depth. */
export const ENCODER_ENTRIES = [...PRETRAINED_FILES, POOLING_FILE];

export const MODEL_FOLDER: FolderKind = {
  marker: MANIFEST_FILE,
  signature: /"formatVersion"/,
  entries: [
    MANIFEST_FILE,
    HEAD_FILE,
    CONCEPTS_FILE,
    EDITS_FILE,
    EXAMPLES_FILE,
    STUDENT_FOLDER,
    ...ENCODER_ENTRIES,
    ...[HEAD_FILE, ...ENCODER_ENTRIES].map((entry) => join(STUDENT_FOLDER, entry)),
  ],
};

export const TASKS = ['normalize', 'tag', 'pairs'] as const;
export type Task = (typeof TASKS)[number];

const TASK_NAMES: Record<Task, string> = {
  normalize: 'a model of concepts',
  tag: 'a tagger',
  pairs: 'a classifier of pairs',
};

/** JSON has no infinity, which a validation loss can be. */
const lossSchema = z.number().catch(Number.MAX_VALUE);
const validationSchema = z.object({ accuracy: z.number(), loss: lossSchema, f1: z.number().optional() });
export const historySchema = z
  .array(z.object({ epoch: z.int(), loss: lossSchema, validation: validationSchema.optional() }))
  .default([]);

export const manifestShape = {
  formatVersion: z.literal(FORMAT_VERSION),
  modelId: z.string(),
  encoder: z.string(),
  casing: z.enum(['cased', 'uncased']),
  pooling: z.enum(['cls', 'mean']),
  maxTokens: z.int().min(3),
  training: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  history: historySchema,
};

/** What a model calls the encoder that it started from. A folder's path stays on its machine. */
export function originOf({ name }: PretrainedEncoder): string {
  return isAbsolute(name) ? basename(name) : name;
}

export function requireVersion(folder: string, formatVersion: number): void {
  if (formatVersion <= FORMAT_VERSION) return;
  const cause = `${folder} has format version ${formatVersion}, and this release reads up to ${FORMAT_VERSION}`;
  throw new BertmcnError('BAD_MODEL', `${cause}. Upgrade bertmcn.`);
}

/** The manifest of a version that we read, and its task. The rest is unchecked. */
async function openManifest(folder: string): Promise<{ task: Task; manifest: unknown }> {
  const file = join(folder, MANIFEST_FILE);
  if (!(await exists(folder))) {
    throw new BertmcnError(
      'NOT_FOUND',
      `There is no model at ${folder}. Give the folder that training wrote, or 'starter'.`,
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
  return { manifest, ...checkJson(file, manifest, z.object({ task: z.enum(TASKS) }), 'BAD_MODEL') };
}

export async function readTask(folder: string): Promise<Task> {
  return (await openManifest(folder)).task;
}

export function wrongTask(folder: string, found: Task, wanted: Task): BertmcnError {
  return new BertmcnError(
    'UNSUPPORTED',
    `${folder} is ${TASK_NAMES[found]}, and this needs ${TASK_NAMES[wanted]}.`,
  );
}

export async function readManifestAs<Schema extends z.ZodType>(
  folder: string,
  tasks: Task[],
  schema: Schema,
): Promise<z.output<Schema>> {
  const { task, manifest } = await openManifest(folder);
  if (!tasks.includes(task)) throw wrongTask(folder, task, tasks[0]);
  return checkJson(join(folder, MANIFEST_FILE), manifest, schema, 'BAD_MODEL');
}
