import { abortError, throwIfAborted } from '../errors.js';
import { onAbort } from '../io/on-abort.js';

/** Settles as `promise` does, or rejects with `ABORTED` as soon as the signal fires. The work itself is not stopped. */
export function abortable<Value>(promise: Promise<Value>, signal?: AbortSignal): Promise<Value> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(abortError(signal)));
    promise.finally(stopListening).then(resolve, reject);
    throwIfAborted(signal);
  });
}
