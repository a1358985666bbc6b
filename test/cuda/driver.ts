import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

/** Has this process see NVIDIA's device file. The library opens CUDA only where it does. */
export function pretendDriverIsInstalled(): void {
  const { existsSync } = fs;
  fs.existsSync = (path) => path === '/dev/nvidiactl' || existsSync(path);
  syncBuiltinESMExports();
}
