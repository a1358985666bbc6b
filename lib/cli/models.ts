import { throwIfAborted } from '../errors.js';
import {
  BertmcnError,
  type LoadOptions,
  load,
  loadTorchScript,
  type Model,
  type Predictor,
  type TorchScriptOptions,
} from '../index.js';
import { statIfExists } from '../io/files.js';
import { checkReplaceable } from '../io/folder.js';
import { addonIsCurrent } from '../setup/build.js';
import { setup } from '../setup/index.js';
import { findLibtorch } from '../setup/libtorch.js';
import { taskOf } from '../tasks/load.js';
import { MODEL_FOLDER } from '../tasks/shared/store.js';
import { type Context, split, wrongCall } from './context.js';
import { flagOf } from './messages.js';

const TORCHSCRIPT_FLAGS = ['tokenizer', 'labels', 'terminology', 'casing', 'maxTokens'] as const;
export const DEVICE_FLAGS = ['device', 'threads'] as const;
export const PREDICTOR_FLAGS = [...TORCHSCRIPT_FLAGS, ...DEVICE_FLAGS, 'precision'] as const;

export type PredictorFlags = Partial<
  Pick<TorchScriptOptions & LoadOptions, (typeof PREDICTOR_FLAGS)[number]>
>;

/** Runs `work`. Where it finds libtorch or the addon missing, this installs them and runs it again. */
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

/** The task of a saved tagger or classifier of pairs. What anything else is shows when it is opened. */
export async function labellerTask(path: string): Promise<'tag' | 'pairs' | undefined> {
  const task = await taskOf(path).catch(() => undefined);
  return task === 'normalize' ? undefined : task;
}

/** A saved model, or a TorchScript file. */
export async function openPredictor(
  context: Context,
  path: string,
  flags: PredictorFlags,
): Promise<Predictor> {
  const [script, device] = split(flags, TORCHSCRIPT_FLAGS);
  const [scriptFlag] = Object.keys(script);
  const found = await statIfExists(path);
  if (path === 'starter' || (found ? found.isDirectory() : !scriptFlag)) {
    if (!scriptFlag) return openModel(context, path, device);
    throw wrongCall(`${flagOf(scriptFlag)} is for a TorchScript file, and ${path} is not one. Leave it out.`);
  }
  const { precision, ...others } = flags;
  const { tokenizer, labels } = others;
  if (tokenizer === undefined || labels === undefined) {
    throw wrongCall(
      `${path} is not a folder. Name a saved model's folder, or for a TorchScript file give --tokenizer and --labels.`,
    );
  }
  if (precision !== undefined)
    throw wrongCall('A TorchScript file runs as it was exported. Leave --precision out.');
  return withSetup(context, () =>
    loadTorchScript(path, { ...others, tokenizer, labels, ...context.progress }),
  );
}

/** Refuses an output folder before the work, and not after it. */
export async function checkOutput(folder: string): Promise<void> {
  if (folder === '') throw wrongCall('--output is empty. Name a folder.');
  await checkReplaceable(folder, MODEL_FOLDER);
}

/** An interrupted command leaves the output as it was. */
export function saveModel({ progress }: Context, model: Model, folder: string): Promise<void> {
  throwIfAborted(progress.signal);
  return model.save(folder);
}
