import { join } from 'node:path';
import { z } from 'zod';
import { exists } from '../io/files.js';
import { recoverFolder } from '../io/folder.js';
import type { Precision } from '../model/addon.js';
import { type DeviceOptions, deviceOptionsShape } from '../model/device.js';
import { PRECISIONS } from '../model/precision.js';
import { parseOptions, progressOptionsShape, requirePath } from '../options.js';
import type { ProgressOptions } from '../progress.js';
import { loadLabeller } from './labelling/store.js';
import type { Model } from './normalize/model.js';
import { loadNormalizer, starterFolder } from './normalize/store/load.js';
import { PairClassifier } from './pairs/classifier.js';
import { MANIFEST_FILE, readTask, TASKS, type Task, wrongTask } from './saved.js';
import { Tagger } from './tag/tagger.js';

export interface LoadOptions extends DeviceOptions, ProgressOptions {
  /** `'int8'` on a CPU and `'fp16'` on CUDA are faster, and very nearly as accurate. Default `'fp32'`. */
  precision?: Precision;
  /** How many recent phrases a model of concepts answers from memory when they come again. `0` is none. Default 10,000. */
  cache?: number;
}

const loadSchema = z.strictObject({
  task: z.enum(TASKS).optional(),
  precision: z.enum(PRECISIONS).optional(),
  cache: z.int().min(0).max(1_000_000).optional(),
  ...deviceOptionsShape,
  ...progressOptionsShape,
});

/**
 * Opens a saved model of any task. `task` refuses one of another, and tells TypeScript which to expect.
 * `'starter'` is a demonstration on common symptoms, which is trained on first use.
 * Rejects with `NOT_FOUND`, `BAD_MODEL`, `BAD_CHECKPOINT`, `SETUP_REQUIRED`, `DEVICE_UNAVAILABLE` or `UNSUPPORTED`.
 *
 * @example
 * await using model = await load('my-model', { precision: 'int8', threads: 2 });
 * await using tagger = await load('my-tagger', { task: 'tag' });
 */
export function load(folder: string, options: LoadOptions & { task: 'tag' }): Promise<Tagger>;
export function load(folder: string, options: LoadOptions & { task: 'pairs' }): Promise<PairClassifier>;
export function load(folder: string, options?: LoadOptions & { task?: 'normalize' }): Promise<Model>;
export async function load(
  folder: string,
  options?: LoadOptions & { task?: Task },
): Promise<Model | Tagger | PairClassifier> {
  const { task: wanted, precision = 'fp32', cache, ...parsed } = parseOptions('load', loadSchema, options);
  if (precision === 'int8' && (parsed.device ?? 'auto') === 'auto') parsed.device = 'cpu';
  const task = await taskOf(requirePath('load', folder));
  if (wanted && wanted !== task) throw wrongTask(folder, task, wanted);
  if (task === 'normalize') {
    return loadNormalizer((await isStarter(folder)) ? await starterFolder(parsed) : folder, {
      ...parsed,
      precision,
      cache,
    });
  }
  const parts = await loadLabeller(folder, precision, parsed);
  return task === 'tag' ? new Tagger(parts) : new PairClassifier(parts);
}

async function isStarter(folder: string): Promise<boolean> {
  return folder === 'starter' && !(await exists(join(folder, MANIFEST_FILE)));
}

export async function taskOf(folder: string): Promise<Task> {
  return (await isStarter(folder)) ? 'normalize' : readTask(await recoverFolder(folder));
}
