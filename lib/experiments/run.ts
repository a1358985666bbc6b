import { createHash } from 'node:crypto';
import { ReadExamples } from '../data/examples.js';
import { BertmcnError } from '../errors.js';
import { choosePlacement, type DeviceOptions } from '../model/device.js';
import { parseOptions } from '../options.js';
import { PACKAGE } from '../package.js';
import { openPretrainedWithoutTypes } from '../pretrained/index.js';
import { type EpochRecord, type ProgressOptions, recording } from '../progress.js';
import type { LabellingOptions } from '../tasks/labelling/options.js';
import type { Catalog } from '../tasks/normalize/catalog.js';
import { Predictor } from '../tasks/normalize/predict/predictor.js';
import { parseTrainOptions, type TrainOptions } from '../tasks/normalize/train/options.js';
import { pairsSchema } from '../tasks/pairs/train.js';
import type { Task } from '../tasks/saved.js';
import { tagSchema } from '../tasks/tag/train.js';
import { train } from '../tasks/train.js';
import { runBaseline } from './baselines/run.js';
import { type BaselineSettings, settleBaseline } from './baselines/settings.js';
import type { NamedDataSet } from './data-sets.js';
import { type Fold, shareOf } from './folds.js';
import { Inputs } from './inputs.js';
import { type Outcome, outcomesOf } from './outcomes.js';
import type { RowSet } from './rows.js';
import { runLabeller } from './run-labeller.js';
import type { RunOptions } from './run-options.js';

/** A variant's options, with its recipe filled in, and what they are for. */
type Method =
  | { kind: 'baseline'; options: BaselineSettings }
  | { kind: 'normalize'; options: TrainOptions & { encoder: string } }
  | { kind: 'tag' | 'pairs'; options: LabellingOptions & { encoder: string } };

/** One variant on one fold with one seed. */
export interface Run {
  /** A hash of `inputs`. Runs with the same key are the same run, in whatever study. */
  key: string;
  inputs: { options: Record<string, unknown> };
  method: Method;
  /** Its `train` holds only the rows that this run learns. */
  fold: Fold;
  catalog: Catalog;
  overrides?: RowSet;
  seed: number;
}

export interface RunResult {
  /** Of training alone, without downloads. */
  seconds: number;
  device: string;
  threads: number;
  history: EpochRecord[];
  /** Where a baseline's word vectors came from. */
  vectors?: string;
  /** Of a tagger. */
  f1?: number;
  /** Of a tagger or a classifier of pairs: its size, and the kept epoch's F1 or accuracy on validation. */
  parameters?: number;
  validation?: number;
  outcomes: Outcome[];
}

/** Checks how a variant's options go together. */
export async function methodOf(options: RunOptions, task: Task = 'normalize'): Promise<Method> {
  if (task !== 'normalize') {
    const { trainShare, encoder = 'minilm', ...rest } = options;
    const schema = task === 'tag' ? tagSchema : pairsSchema;
    const [unknown] = Object.keys(rest).filter((name) => !(name in schema.shape));
    if (unknown)
      throw new BertmcnError('INVALID_OPTION', `experiment: the task ${task} has no option '${unknown}'.`);
    parseOptions('experiment', schema, { ...rest, task, data: [] });
    return { kind: task, options: { ...rest, encoder } };
  }
  const { terminology, trainShare, baseline, tfidf, vectors, ...training } = options;
  const { data, ...filled } = await parseTrainOptions({ ...training, data: [] });
  if (baseline) return { kind: 'baseline', options: settleBaseline({ ...filled, baseline, tfidf, vectors }) };
  if (!tfidf) return { kind: 'normalize', options: { ...filled, encoder: filled.encoder ?? 'minilm' } };
  throw new BertmcnError('INVALID_OPTION', "experiment: tfidf needs a baseline, such as 'bert' or 'gru'.");
}

/** The files that a run opens for itself, by their options' names. It has all else in memory. */
async function filesOf({ options }: Method, inputs: Inputs) {
  const files: { name: string; path: string; identity: string }[] = [];
  for (const [name, path] of Object.entries(options)) {
    if (typeof path !== 'string' || !['encoder', 'vectors', 'tokenTable'].includes(name)) continue;
    const identity = await (name === 'encoder' ? inputs.identityOfEncoder(path) : inputs.hashOfFile(path));
    files.push({ name, path, identity });
  }
  return files;
}

/** Hours may have passed since the run was planned, and it may have been planned on another machine. */
export async function requireSameFiles(
  run: Pick<Run, 'method' | 'inputs'>,
  progress: ProgressOptions,
): Promise<void> {
  for (const { name, path, identity } of await filesOf(run.method, new Inputs(progress))) {
    if (identity === run.inputs.options[name]) continue;
    throw new BertmcnError(
      'BAD_CHECKPOINT',
      `${path} is not what the experiment started with. Put the same files there, or start the experiment again.`,
    );
  }
}

/** The options that decide the result, with each file named by its content. */
async function identityOf(method: Method, inputs: Inputs): Promise<Record<string, unknown>> {
  const { recipe, ...options }: Record<string, unknown> = { ...method.options };
  for (const { name, identity } of await filesOf(method, inputs)) options[name] = identity;
  if (typeof options.overrides === 'string')
    options.overrides = await inputs.hashOfRows(await inputs.overrides(options.overrides));
  return Object.fromEntries(Object.entries(options).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export async function planRun(
  {
    set,
    fold,
    options,
    method,
    seed,
  }: Pick<Run, 'fold' | 'method' | 'seed'> & { set: NamedDataSet; options: RunOptions },
  inputs: Inputs,
): Promise<Run> {
  const learnt = shareOf(fold.train, options.trainShare ?? 1, seed);
  const catalog = await inputs.catalog(options.terminology ?? set.terminology, learnt);
  const identity = {
    version: PACKAGE.version,
    options: await identityOf(method, inputs),
    seed,
    train: await inputs.hashOfRows(learnt),
    validation: fold.validation && (await inputs.hashOfRows(fold.validation)),
    test: await inputs.hashOfRows(fold.test),
    concepts: await inputs.hashOfCatalog(catalog),
  };
  const key = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 16);
  const overrides =
    method.kind === 'normalize' && options.overrides ? await inputs.overrides(options.overrides) : undefined;
  return { key, inputs: identity, method, fold: { ...fold, train: learnt }, catalog, overrides, seed };
}

/** Trains from fresh weights, and scores the fold's test rows. */
export async function execute(run: Run, options: DeviceOptions & ProgressOptions): Promise<RunResult> {
  const { method, fold, catalog, seed } = run;
  const { signal, device, threads } = options;
  const placement = await choosePlacement(options);
  // A model's own advice, such as to calibrate it, would repeat in every run.
  const progress: ProgressOptions = {
    signal,
    onProgress: (event) =>
      (event.type !== 'notice' || event.level === 'warning') && options.onProgress?.(event),
  };
  if (method.kind === 'baseline') {
    const { history, ...recorded } = recording(progress);
    const settings = { ...method.options, seed, placement, ...recorded };
    return { ...placement, history, ...(await runBaseline(fold, catalog, settings)) };
  }
  // Downloads are not part of a run's time.
  await openPretrainedWithoutTypes(method.options.encoder, progress);
  if (method.kind !== 'normalize') {
    return {
      ...placement,
      ...(await runLabeller(method.kind, fold, { ...method.options, seed, device, threads, ...progress })),
    };
  }
  const start = performance.now();
  await using model = await train({
    ...method.options,
    data: new ReadExamples(fold.train),
    validation: fold.validation && new ReadExamples(fold.validation),
    terminology: catalog.terminology,
    overrides: run.overrides && new ReadExamples(run.overrides),
    seed,
    device,
    threads,
    ...progress,
  });
  const seconds = (performance.now() - start) / 1000;
  const outcomes = await outcomesOf(await Predictor.sit(model, new ReadExamples(fold.test), progress));
  return { ...placement, seconds, history: model.info.history, outcomes };
}
