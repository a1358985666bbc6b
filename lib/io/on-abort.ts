const watched = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` on abort, and returns a function that unsubscribes. All callers share one event listener
 * per signal, because Node prints a warning when a signal has more than ten.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const listeners = watched.get(signal) ?? new Set();
  if (listeners.size === 0) {
    watched.set(signal, listeners);
    signal.addEventListener('abort', notifyListeners);
  }
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener('abort', notifyListeners);
  };
}

function notifyListeners(this: AbortSignal): void {
  for (const listener of watched.get(this) ?? []) listener();
}
