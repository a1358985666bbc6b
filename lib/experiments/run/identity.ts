// What a run is made from, and the hash that identifies it.

import { createHash } from 'node:crypto';
import { BertmcnError, invalidCall } from '../../errors.js';
import { parseOptions } from '../../options.js';
import { PACKAGE } from '../../package.js';
import type { ProgressOptions } from '../../progress.js';
import type { Task } from '../../tasks/index.js';
import { parseTrainOptions } from '../../tasks/normalize/index.js';
import { pairsSchema } from '../../tasks/pairs/index.js';
import { tagSchema } from '../../tasks/tag/index.js';
import { resolveBaselineOptions } from '../baselines/settings.js';
import type { NamedDataSet } from '../data/data-sets.js';
import { subsample } from '../data/folds.js';
import type { RunOptions } from '../study/run-options.js';
import { Inputs } from './inputs.js';
import type { Method, Run } from './types.js';

/** Validates a variant's options for its task, and fills in their defaults. */
export async function methodOf(options: RunOptions, task: Task = 'normalize'): Promise<Method> {
  if (task !== 'normalize') {
    const { trainShare, encoder = 'minilm', ...rest } = options;
    const schema = task === 'tag' ? tagSchema : pairsSchema;
    const [unknown] = Object.keys(rest).filter((name) => !(name in schema.shape));
    if (unknown) throw invalidCall('experiment', `the task ${task} has no option '${unknown}'.`, unknown);
    parseOptions('experiment', schema, { ...rest, task, data: [] });
    return { kind: task, options: { ...rest, encoder } };
  }
  const { terminology, trainShare, baseline, tfidf, vectors, ...training } = options;
  const { data, ...filled } = await parseTrainOptions({ ...training, data: [] });
  if (baseline)
    return { kind: 'baseline', options: resolveBaselineOptions({ ...filled, baseline, tfidf, vectors }) };
  if (!tfidf) return { kind: 'normalize', options: { ...filled, encoder: filled.encoder ?? 'minilm' } };
  throw invalidCall('experiment', "tfidf needs a baseline, such as 'bert' or 'gru'.", 'tfidf');
}

/** The files that a run opens itself, by option name. All its other inputs are in memory. */
async function filesOf({ options }: Method, inputs: Inputs) {
  const files: { name: string; path: string; identity: string }[] = [];
  for (const [name, path] of Object.entries(options)) {
    if (typeof path !== 'string' || !['encoder', 'vectors', 'tokenTable'].includes(name)) continue;
    const identity = await (name === 'encoder' ? inputs.identityOfEncoder(path) : inputs.hashOfFile(path));
    files.push({ name, path, identity });
  }
  return files;
}

/** Throws if a run's files differ from those that it was planned with, perhaps hours ago or on another machine. */
export async function requireSameFiles(
  run: Pick<Run, 'method' | 'inputs'>,
  progress: ProgressOptions,
): Promise<void> {
  for (const { name, path, identity } of await filesOf(run.method, new Inputs(progress))) {
    if (identity === run.inputs.options[name]) continue;
    const advice = 'Put the same files there, or start the experiment again.';
    throw new BertmcnError('BAD_CHECKPOINT', `${path} is not what the experiment started with. ${advice}`);
  }
}

/** The options that decide a run's result, with each file's path replaced by a hash of its content. */
async function identityOf(method: Method, inputs: Inputs): Promise<Record<string, unknown>> {
  const { recipe, ...options }: Record<string, unknown> = { ...method.options };
  for (const { name, identity } of await filesOf(method, inputs)) options[name] = identity;
  if (typeof options.overrides === 'string')
    options.overrides = await inputs.hashOfRows(await inputs.overrides(options.overrides));
  return Object.fromEntries(Object.entries(options).sort(([a], [b]) => (a < b ? -1 : 1)));
}

type RunRequest = Pick<Run, 'fold' | 'method' | 'seed'> & { set: NamedDataSet; options: RunOptions };

/** Gathers a run's inputs, and hashes them into its key. */
export async function planRun(request: RunRequest, inputs: Inputs): Promise<Run> {
  const { set, fold, options, method, seed } = request;
  const trainRows = subsample(fold.train, options.trainShare ?? 1, seed);
  const catalog = await inputs.catalog(options.terminology ?? set.terminology, trainRows);
  const identity = {
    version: PACKAGE.version,
    options: await identityOf(method, inputs),
    seed,
    train: await inputs.hashOfRows(trainRows),
    validation: fold.validation && (await inputs.hashOfRows(fold.validation)),
    test: await inputs.hashOfRows(fold.test),
    concepts: await inputs.hashOfCatalog(catalog),
  };
  const key = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 16);
  const overrides =
    method.kind === 'normalize' && options.overrides ? await inputs.overrides(options.overrides) : undefined;
  return { key, inputs: identity, method, fold: { ...fold, train: trainRows }, catalog, overrides, seed };
}
