import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { run } from '../../lib/cli/run.js';
import { packagePath } from '../../lib/io/paths.js';
import { scratchFile } from '../data/support.js';

export const fixture = (path: string) => packagePath('test/fixtures', path);
export const TINY = ['--encoder', fixture('encoders/tiny-bert'), '--threads', '1'];

const SYMPTOMS = [
  ['007', 'Headache', 'head pain'],
  ['008', 'Nausea', 'queasy stomach'],
  ['009', 'Insomnia', 'cannot sleep'],
];

/** A table with one phrase of each concept for each ending. */
export function labelled(endings: string[]): string {
  const rows = endings.flatMap((end) => SYMPTOMS.map(([id, name, text]) => `${text} ${end},${id},${name}\n`));
  return scratchFile('labelled.csv', `text,concept,concept_name\n${rows.join('')}`);
}

export class Screen extends Writable {
  text = '';
  columns = 80;

  constructor(readonly isTTY = false) {
    super();
  }

  override _write(chunk: Buffer, _: string, done: () => void): void {
    this.text += chunk;
    done();
  }
}

/** Runs a command in this process. With no `input`, standard input is a terminal. */
export async function bertmcn(words: string[], options: { input?: string; isTTY?: boolean } = {}) {
  const bytes = Readable.from([options.input ?? ''], { objectMode: false });
  const stdin = Object.assign(bytes, { isTTY: options.input === undefined });
  const [stdout, stderr] = [new Screen(options.isTTY), new Screen()];
  const status = await run(words, { stdin, stdout, stderr });
  return { status, stdout: stdout.text, stderr: stderr.text };
}

/** Runs a command that must succeed, and gives its results. */
export async function results(...words: string[]): Promise<string> {
  const { status, stdout, stderr } = await bertmcn(words);
  if (status !== 0) throw new Error(stderr);
  return stdout;
}

export function jsonLines<Item>(text: string): Item[] {
  return text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** Starts the real entry point. With no `PATH`, it can neither compile nor call pip. */
export function start(words: string[], env: Record<string, string>) {
  const child = spawn(process.execPath, ['--import=tsx', packagePath('lib/cli/main.ts'), ...words], {
    cwd: packagePath(),
    env: { ...process.env, PATH: '', ...env },
  });
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => (seen[name] += text));
  }
  child.stdin.on('error', () => {});
  const ended = once(child, 'close').then(([status]) => ({ status, ...seen }));
  async function reported(pattern: RegExp): Promise<void> {
    while (!pattern.test(seen.stderr)) {
      const event = await Promise.race([once(child.stderr, 'data'), ended]);
      if ('status' in event) throw new Error(`It ended without ${pattern}: ${seen.stderr}`);
    }
  }
  return { child, ended, reported };
}
