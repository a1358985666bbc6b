import type { Message } from '../errors.js';
import { notice, type ProgressOptions } from '../progress.js';

/** Sends the caller a notice about something that needs no action. */
export function inform({ onProgress }: ProgressOptions, message: Message): void {
  onProgress?.(notice('info', message));
}

/** Sends the caller a notice about something that may make the result wrong. */
export function warn({ onProgress }: ProgressOptions, message: Message): void {
  onProgress?.(notice('warning', message));
}
