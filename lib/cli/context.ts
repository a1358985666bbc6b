import { type Readable, Writable } from 'node:stream';
import { BertmcnError, fileError } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import { type Output, Reporter } from './reporter.js';
import { escapeControls } from './text.js';

export interface Streams {
  stdin: Readable & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
}

export function wrongCall(message: string): BertmcnError {
  return new BertmcnError('INVALID_OPTION', message);
}

/** Takes the values of `names` out of a command's flags, and gives them and the rest. */
export function split<Flags extends object, Name extends keyof Flags>(
  flags: Flags,
  names: readonly Name[],
): [Pick<Flags, Name>, Omit<Flags, Name>] {
  const [taken, rest]: Record<string, unknown>[] = [{}, {}];
  for (const [name, value] of Object.entries(flags)) {
    (names.includes(name as Name) ? taken : rest)[name] = value;
  }
  return [taken as Pick<Flags, Name>, rest as Omit<Flags, Name>];
}

/** What a command has of the world around it. */
export class Context {
  readonly streams: Streams;
  readonly reporter: Reporter;
  /** For the library's long operations. */
  readonly progress: ProgressOptions;

  constructor(streams: Streams, signal?: AbortSignal) {
    this.streams = streams;
    this.reporter = new Reporter(streams.stderr);
    this.progress = { signal, onProgress: (event) => this.reporter.show(event) };
  }

  /** Writes lines of results, and waits until they are taken. */
  print(lines: string[]): Promise<void> {
    return this.#write(`${lines.join('\n')}\n`);
  }

  /** Standard output as a stream. On a terminal it takes only text. */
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
