// The models that `load` knows by name. Each is made on first use, and kept in the cache.
import { join } from 'node:path';
import { BertmcnError, messageOf, systemCode } from '../../../errors.js';
import { exists } from '../../../io/files.js';
import { makeOnce } from '../../../io/lock.js';
import { inform } from '../../../io/notices.js';
import { cachePath } from '../../../io/paths.js';
import { type DeviceOptions, loadRuntime } from '../../../model/device.js';
import type { ProgressOptions } from '../../../progress.js';
import { MANIFEST_FILE } from '../../shared/store.js';
import { medicalModel } from './medical.js';
import { starterModel } from './starter.js';

const READY_MODELS = new Map([
  ['medical', medicalModel],
  ['starter', starterModel],
]);

/** A saved model in a folder of the same name wins. */
export async function isReadyModel(name: string): Promise<boolean> {
  return READY_MODELS.has(name) && !(await exists(join(name, MANIFEST_FILE)));
}

/** The model's folder in the cache, which is named after what it is made from. It is made if it is not there. */
export async function readyModelFolder(
  name: string,
  options: DeviceOptions & ProgressOptions,
): Promise<string> {
  const { notice, hash, make } = READY_MODELS.get(name) ?? starterModel;
  const folder = cachePath('models', `${name}-${(await hash()).slice(0, 12)}`);
  if (await exists(folder)) return folder;
  // A missing runtime must be reported before the work is announced.
  await loadRuntime();
  const build = () => {
    inform(options, notice);
    return make(folder, options);
  };
  await makeOnce(`${folder}-training`, () => exists(folder), build, options).catch((error: unknown) => {
    if (systemCode(error) !== 'FILE_ACCESS') throw error;
    const cause = `The ${name} model is made on first use, which needs a cache that can be written.`;
    throw new BertmcnError('FILE_ACCESS', `${cause} ${messageOf(error)}`, { cause: error });
  });
  return folder;
}
