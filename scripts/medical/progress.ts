import type { Progress } from '../../lib/index.js';

export function logProgress(event: Progress): void {
  if (event.type === 'notice') console.error(event.message);
  if (event.type === 'step' && event.done % 50 === 0)
    console.error(`step ${event.done} of ${event.total}, loss ${event.loss.toFixed(3)}`);
}
