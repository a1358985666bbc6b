// Opens and saves models for the commands.
import { BertmcnError, throwIfAborted } from '../../errors.js';
import { type LoadOptions, load, loadTorchScript, type Model, type TorchScriptOptions } from '../../index.js';
import { statIfExists } from '../../io/files.js';
import { checkReplaceable } from '../../io/folder.js';
import { type Inputs, requireApart } from '../../io/inputs.js';
import { addonIsCurrent } from '../../setup/build.js';
import { setup } from '../../setup/index.js';
import { findLibtorch } from '../../setup/libtorch.js';
import { MODEL_FOLDER, taskOf } from '../../tasks/index.js';
import type { Predictor } from '../../tasks/normalize/index.js';
import { isReadyModel } from '../../tasks/normalize/index.js';
import type { Context } from '../context.js';
import { flagOf, refuseFlags, split, usageError } from '../flags/values.js';

const TORCHSCRIPT_FLAGS = ['tokenizer', 'labels', 'terminology', 'casing', 'maxTokens'] as const;
export const DEVICE_FLAGS = ['device', 'threads'] as const;
export const LOAD_FLAGS = [...DEVICE_FLAGS, 'precision', 'exactSearch'] as const;
export const PREDICTOR_FLAGS = [...TORCHSCRIPT_FLAGS, ...LOAD_FLAGS] as const;

export type PredictorFlags = Partial<
  Pick<TorchScriptOptions & LoadOptions, (typeof PREDICTOR_FLAGS)[number]>
>;

/** Runs `work`. If that fails for want of libtorch or the addon, installs them and runs it again. */
export async function withSetup<Result>(context: Context, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof BertmcnError && error.code === 'SETUP_REQUIRED')) throw error;
    const libtorch = await findLibtorch();
    if (libtorch && (await addonIsCurrent())) throw error;
    const missing = libtorch ? 'The addon is not built for this system' : 'libtorch is not installed';
    context.reporter.notice('warning', `${missing}. Running "bertmcn setup" first.`);
    await setup(context.progress);
    return work();
  }
}

export function openModel(context: Context, folder: string, flags: LoadOptions): Promise<Model> {
  return withSetup(context, () => load(folder, { task: 'normalize', ...flags, ...context.progress }));
}

export async function openTagger(context: Context, folder: string | undefined, flags: LoadOptions) {
  if (folder === undefined) return undefined;
  return withSetup(context, () => load(folder, { task: 'tag', ...flags, ...context.progress }));
}

/** Opens the annotator that `--annotator` names, if its value is a folder. */
export async function openAnnotator(
  context: Context,
  flag: string | boolean | undefined,
  flags: LoadOptions,
) {
  if (typeof flag !== 'string') return undefined;
  return withSetup(context, () => load(flag, { task: 'annotate', ...flags, ...context.progress }));
}

/** Opens a tagger or a classifier of pairs. A flag that is neither for loading nor `allowed` is refused. */
export function openLabeller(
  context: Context,
  path: string,
  task: 'tag' | 'pairs',
  flags: PredictorFlags,
  allowed: string[] = [],
) {
  const [loading, rest] = split(flags, LOAD_FLAGS);
  refuseFlags(
    rest,
    `is not for ${task === 'tag' ? 'a tagger' : 'a classifier of pairs'}. Leave it out.`,
    allowed,
  );
  const options = { ...loading, ...context.progress };
  // The two branches pick different overloads of `load`.
  return withSetup(context, async () =>
    task === 'tag' ? load(path, { ...options, task }) : load(path, { ...options, task }),
  );
}

/** The task of a saved tagger or classifier of pairs, or else undefined. A bad path is reported when it is opened. */
export async function labellerTask(path: string): Promise<'tag' | 'pairs' | undefined> {
  const task = await taskOf(path).catch(() => undefined);
  return task === 'tag' || task === 'pairs' ? task : undefined;
}

/** Opens a saved model of concepts, or a TorchScript file. */
export async function openPredictor(
  context: Context,
  path: string,
  flags: PredictorFlags,
): Promise<Predictor> {
  const [script, device] = split(flags, TORCHSCRIPT_FLAGS);
  const found = await statIfExists(path);
  if ((await isReadyModel(path)) || (found ? found.isDirectory() : Object.keys(script).length === 0)) {
    refuseFlags(script, `is for a TorchScript file, and ${path} is not one. Leave it out.`);
    return openModel(context, path, device);
  }
  const [unsuited, others] = split(flags, ['precision', 'exactSearch']);
  const { tokenizer, labels } = others;
  if (tokenizer === undefined || labels === undefined) {
    throw usageError(
      `${path} is not a folder. Name a saved model's folder, or for a TorchScript file give --tokenizer and --labels.`,
    );
  }
  for (const name of Object.keys(unsuited))
    throw usageError(`A TorchScript file runs as it was exported. Leave ${flagOf(name)} out.`);
  return withSetup(context, () =>
    loadTorchScript(path, { ...others, tokenizer, labels, ...context.progress }),
  );
}

/** Refuses, before any work, an output folder that cannot take a model or that overlaps one of `inputs`. */
export async function checkModelOutput(folder: string, inputs: Inputs): Promise<void> {
  if (folder === '') throw usageError('--output is empty. Name a folder.');
  await requireApart(folder, inputs);
  await checkReplaceable(folder, MODEL_FOLDER);
}

/** Saves a model unless the command was interrupted, in which case the output stays as it was. */
export function saveModel({ progress }: Context, model: Model, folder: string): Promise<void> {
  throwIfAborted(progress.signal);
  return model.save(folder);
}
