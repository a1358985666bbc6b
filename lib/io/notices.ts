import type { ProgressOptions } from '../progress.js';

/** Sends the caller a notice about something that needs no action. */
export function inform({ onProgress }: ProgressOptions, message: string): void {
  onProgress?.({ type: 'notice', level: 'info', message });
}

/** Sends the caller a notice about something that may make the result wrong. */
export function warn({ onProgress }: ProgressOptions, message: string): void {
  onProgress?.({ type: 'notice', level: 'warning', message });
}
