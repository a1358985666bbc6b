// The functions that open models. Their code is imported when they are called, while libtorch opens on another thread.
import { preloadRuntime } from '../model/preload.js';
import { snapshot } from '../options.js';
import type { Annotator } from './annotate/index.js';
import type { Model, Predictor, TorchScriptOptions } from './normalize/index.js';
import type { PairClassifier } from './pairs/index.js';
import type { LoadOptions } from './shared/options.js';
import type { ModelTask } from './shared/store.js';
import type { Tagger } from './tag/index.js';

/**
 * Opens a saved model of any task. `task` refuses one of another, and tells TypeScript which to expect.
 * `'medical'` knows findings, diseases and drugs, and builds its index on first use.
 * `'starter'` is a demonstration on common symptoms, which is trained on first use.
 * Rejects with `NOT_FOUND`, `BAD_MODEL`, `BAD_CHECKPOINT`, `SETUP_REQUIRED`, `DEVICE_UNAVAILABLE` or `UNSUPPORTED`.
 *
 * @example
 * await using model = await load('my-model', { precision: 'int8', threads: 2 });
 * await using tagger = await load('my-tagger', { task: 'tag' });
 */
export function load(folder: string, options: LoadOptions & { task: 'tag' }): Promise<Tagger>;
export function load(folder: string, options: LoadOptions & { task: 'pairs' }): Promise<PairClassifier>;
export function load(folder: string, options: LoadOptions & { task: 'annotate' }): Promise<Annotator>;
export function load(folder: string, options?: LoadOptions & { task?: 'normalize' }): Promise<Model>;
export async function load(
  folder: string,
  options?: LoadOptions & { task?: ModelTask },
): Promise<Model | Tagger | PairClassifier | Annotator> {
  const given = snapshot(options);
  preloadRuntime();
  return (await import('./open.js')).openModel(folder, given);
}

/**
 * Opens a traced or scripted classifier. Such a file is code: open only one that you trust.
 * Rejects with `BAD_CHECKPOINT` where its inputs or outputs are not a classifier's, or do not fit the labels.
 *
 * @example
 * await using model = await loadTorchScript('model.pt', { tokenizer: 'bert-base-uncased', labels: 'labels.txt' });
 */
export async function loadTorchScript(file: string, options: TorchScriptOptions): Promise<Predictor> {
  const given = snapshot(options);
  return (await import('./normalize/predict/torchscript.js')).loadTorchScript(file, given);
}
