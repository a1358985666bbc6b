import { join } from 'node:path';
import { z } from 'zod';
import { exists } from '../io/files.js';
import { recoverFolder } from '../io/folder.js';
import type { Precision } from '../model/types.js';
import type { ProgressOptions } from '../progress.js';
import { MANIFEST_FILE, readManifestAs, type Task } from '../tasks/index.js';
import { isReadyModel, readyModelFolder } from '../tasks/normalize/index.js';

const MODEL_ID = /^([0-9a-f]{16})(-int8|-fp16)?$/;

/** The `modelId` that a saved model would have if it were loaded, read from its manifest. `model` may also be an id. */
export async function modelIdOf(
  model: string,
  task: Task | 'annotate',
  { precision, signal, onProgress }: ProgressOptions & { precision?: Precision },
): Promise<string> {
  const suffix = precision && precision !== 'fp32' ? `-${precision}` : '';
  const isSaved = await exists(join(model, MANIFEST_FILE));
  const given = isSaved ? null : MODEL_ID.exec(model);
  if (given) return precision ? given[1] + suffix : model;
  const folder = (await isReadyModel(model))
    ? await readyModelFolder(model, { signal, onProgress })
    : await recoverFolder(model);
  return (await readManifestAs(folder, [task], z.object({ modelId: z.string() }))).modelId + suffix;
}
