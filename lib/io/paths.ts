import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A path inside the installed package, such as `packagePath('models', 'starter')`. */
export function packagePath(...parts: string[]): string {
  return join(fileURLToPath(new URL('../..', import.meta.url)), ...parts);
}

/** The user's home folder. A container's user may have none, and then gets `/`, as in Docker. */
export function homeFolder(): string {
  try {
    return homedir() || '/';
  } catch {
    return '/';
  }
}

/** The user's cache folder, which other tools share. */
export function userCache(): string {
  return process.env.XDG_CACHE_HOME || join(homeFolder(), '.cache');
}

/** A path inside our cache, which holds libtorch, downloaded terminologies and the ready models. */
export function cachePath(...parts: string[]): string {
  return join(process.env.BERTMCN_CACHE || join(userCache(), 'bertmcn'), ...parts);
}
