// The models that `load` knows by name. Each is made on first use, and kept in the cache.
import { join } from 'node:path';
import { BertmcnError, messageOf, systemCode } from '../../../errors.js';
import { exists, failedTo, removeTree } from '../../../io/files.js';
import { makeOnce } from '../../../io/lock.js';
import { inform, warn } from '../../../io/notices.js';
import { cachePath } from '../../../io/paths.js';
import { type DeviceOptions, loadRuntime } from '../../../model/device.js';
import { verifySavedFolder } from '../../../pretrained/verify.js';
import type { ProgressOptions } from '../../../progress.js';
import { MANIFEST_FILE, readTask } from '../../shared/store.js';
import { medicalModel } from './medical.js';
import { starterModel } from './starter.js';

const READY_MODELS = new Map([
  ['medical', medicalModel],
  ['starter', starterModel],
]);

const DAMAGE_CODES = ['BAD_MODEL', 'BAD_CHECKPOINT', 'NOT_FOUND', 'LIMIT_EXCEEDED'];

/** A saved model in a folder of the same name wins. */
export async function isReadyModel(name: string): Promise<boolean> {
  return READY_MODELS.has(name) && !(await exists(join(name, MANIFEST_FILE)));
}

/**
 * Calls `open` on the model's folder in the cache, which is named after what it is made from. The model is made if
 * it is not there, and made again if `open` finds it damaged.
 */
export async function openReadyModel<Result>(
  name: string,
  options: DeviceOptions & ProgressOptions,
  open: (folder: string) => Promise<Result>,
): Promise<Result> {
  const { notice, hash, make } = READY_MODELS.get(name) ?? starterModel;
  const folder = cachePath('models', `${name}-${(await hash()).slice(0, 12)}`);
  let opened: Result | undefined;
  let damage: string | undefined;
  async function opens(): Promise<boolean> {
    if (!(await exists(folder))) return false;
    try {
      opened = await open(folder);
      return true;
    } catch (error) {
      if (!DAMAGE_CODES.includes(systemCode(error) ?? '')) throw error;
      [damage] = messageOf(error).split(/(?<=\.) (?=[A-Z])/);
      return false;
    }
  }
  async function build(): Promise<void> {
    if (damage) warn(options, `The cached ${name} model is made again. ${damage}`);
    await removeTree(folder).catch(failedTo('write', folder));
    inform(options, notice);
    await make(folder, options);
  }
  if (!(await opens())) {
    // A missing runtime must be reported before the work is announced.
    await loadRuntime();
    await makeOnce(`${folder}-training`, opens, build, options).catch((error: unknown) => {
      if (systemCode(error) !== 'FILE_ACCESS') throw error;
      const cause = `The ${name} model is made on first use, which needs a cache that can be written.`;
      const message = [damage, cause, messageOf(error)].filter(Boolean).join(' ');
      throw new BertmcnError('FILE_ACCESS', message, { cause: error });
    });
  }
  return opened ?? open(folder);
}

/** The folder of a ready model whose files match their checksums. */
export function readyModelFolder(name: string, options: DeviceOptions & ProgressOptions): Promise<string> {
  return openReadyModel(name, options, async (folder) => {
    await readTask(folder);
    await verifySavedFolder(folder, options.signal);
    return folder;
  });
}
