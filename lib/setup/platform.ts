import { existsSync, readFileSync } from 'node:fs';
import { BertmcnError } from '../errors.js';

const DRIVER_FILES = ['/dev/nvidiactl', '/usr/lib/wsl/lib/libcuda.so.1'];

/** An error for something that is missing or unusable on this machine. `advice` says what to do. */
export function setupError(cause: string, advice: string): BertmcnError {
  return new BertmcnError('SETUP_REQUIRED', `${cause}. ${advice}.`);
}

/** Whether this machine, container or WSL guest can reach an NVIDIA driver. */
export function hasNvidiaDriver(): boolean {
  return DRIVER_FILES.some((path) => existsSync(path));
}

/** The paths of the files that are mapped into this process. */
export function loadedLibraries(): string[] {
  const maps = existsSync('/proc/self/maps') ? readFileSync('/proc/self/maps', 'utf8') : '';
  return [...new Set(maps.match(/\/.*$/gm))];
}

export function requireSupportedPlatform(): void {
  const { platform, arch } = process;
  // The loaded libraries are checked, because a system can have both glibc and musl installed.
  const musl = platform === 'linux' && loadedLibraries().some((path) => path.includes('/ld-musl-'));
  if (platform === 'linux' && (arch === 'x64' || arch === 'arm64') && !musl) return;
  const found = `${platform} ${arch}${musl ? ' with musl, as in Alpine' : ''}`;
  const advice = 'Run it in Docker, with an image such as node:20-bookworm-slim, or in WSL 2 on Windows';
  throw setupError(`bertmcn runs on Linux x64 or arm64 with glibc, but this is ${found}`, advice);
}
