import { type Readable, Writable } from 'node:stream';
import { fileError } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import { type Output, Reporter } from './terminal/reporter.js';
import { escapeControls } from './terminal/text.js';

export interface Streams {
  stdin: Readable & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
}

/** A command's streams, progress display and abort signal. Tests supply their own streams. */
export class Context {
  readonly streams: Streams;
  readonly reporter: Reporter;
  /** The signal and the callback to pass to the library's long operations. */
  readonly progress: ProgressOptions;

  constructor(streams: Streams, signal?: AbortSignal) {
    this.streams = streams;
    this.reporter = new Reporter(streams.stderr);
    this.progress = { signal, onProgress: (event) => this.reporter.show(event) };
  }

  /** Writes lines to standard output, and waits until they are flushed. */
  print(lines: string[]): Promise<void> {
    return this.#write(`${lines.join('\n')}\n`);
  }

  /** Standard output as a stream. On a terminal it accepts only text, and escapes control characters. */
  results(): Writable {
    if (!this.streams.stdout.isTTY) return this.streams.stdout;
    return new Writable({
      decodeStrings: false,
      write: (text: string, _, done) => void this.#write(text).then(() => done(), done),
    });
  }

  #write(text: string): Promise<void> {
    const { stdout } = this.streams;
    this.reporter.clear();
    return new Promise((resolve, reject) => {
      stdout.write(stdout.isTTY ? escapeControls(text) : text, (error) =>
        error ? reject(fileError(error, 'write', 'the output')) : resolve(),
      );
    });
  }
}
