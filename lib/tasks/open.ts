// The work of `load`: it finds a saved model's task, and has that task open it.
import { z } from 'zod';
import { recoverFolder } from '../io/folder.js';
import { deviceOptionsShape } from '../model/device.js';
import { PRECISIONS } from '../model/precision.js';
import { parseOptions, progressOptionsShape, requirePath } from '../options.js';
import { Annotator, loadAnnotator } from './annotate/index.js';
import { Model } from './normalize/model.js';
import { isReadyModel, openReadyModel } from './normalize/ready/ready-models.js';
import { loadState } from './normalize/store/store.js';
import type { PairClassifier } from './pairs/index.js';
import type { LoadOptions } from './shared/options.js';
import { MODEL_TASKS, type ModelTask, readTask, wrongTask } from './shared/store.js';
import type { Tagger } from './tag/index.js';

const loadSchema = z.strictObject({
  task: z.enum(MODEL_TASKS).optional(),
  precision: z.enum(PRECISIONS).optional(),
  cache: z.int().min(0).max(1_000_000).optional(),
  exactSearch: z.boolean().optional(),
  ...deviceOptionsShape,
  ...progressOptionsShape,
});

export async function openModel(
  folder: string,
  options?: LoadOptions & { task?: ModelTask },
): Promise<Model | Tagger | PairClassifier | Annotator> {
  const { task: wanted, precision = 'fp32', cache, ...parsed } = parseOptions('load', loadSchema, options);
  if (precision === 'int8' && (parsed.device ?? 'auto') === 'auto') parsed.device = 'cpu';
  const task = await taskOf(requirePath('load', folder));
  if (wanted && wanted !== task) throw wrongTask(folder, task, wanted);
  if (task === 'normalize') {
    const open = async (path: string) => new Model({ ...(await loadState(path, precision, parsed)), cache });
    return (await isReadyModel(folder)) ? openReadyModel(folder, parsed, open) : open(folder);
  }
  if (task === 'annotate') return new Annotator(await loadAnnotator(folder, precision, parsed));
  const { loadLabeller } = await import('./shared/labelling/store.js');
  const Labeller =
    task === 'tag'
      ? (await import('./tag/index.js')).Tagger
      : (await import('./pairs/index.js')).PairClassifier;
  return new Labeller(await loadLabeller(folder, precision, parsed));
}

export async function taskOf(folder: string): Promise<ModelTask> {
  return (await isReadyModel(folder)) ? 'normalize' : readTask(await recoverFolder(folder));
}
