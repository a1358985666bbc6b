const watched = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when the signal fires, unless the returned function was called first. The signal gets one
 * listener however many calls share it, as Node prints a warning at the eleventh.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const listeners = watched.get(signal) ?? new Set();
  watched.set(signal, listeners.add(listener));
  signal.addEventListener('abort', tellAll);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener('abort', tellAll);
  };
}

function tellAll(this: AbortSignal): void {
  for (const listener of watched.get(this) ?? []) listener();
}
