import { loadAddon } from './addon.js';

/** Starts to open libtorch, on another thread. A failure is reported when the addon is next needed. */
export function preloadRuntime(): void {
  loadAddon().catch(() => {});
}
