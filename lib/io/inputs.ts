import { realpath } from 'node:fs/promises';
import { sep } from 'node:path';
import { statIfExists } from './files.js';
import { realFolder, refuseOutput } from './folder.js';

/** The options that may name something to read, and what messages call it. */
const INPUTS = {
  data: 'the data',
  validation: 'the validation data',
  corpus: 'the corpus',
  phrases: 'the phrases',
  terminology: 'the terminology',
  encoder: 'the encoder to start from',
  teacher: 'the teacher',
  tokenTable: 'the token table',
  overrides: 'the overrides',
  add: 'the concepts to add',
  synonyms: 'the synonyms',
  examples: 'the examples',
  codings: 'the codings',
};

export type Inputs = Partial<Record<keyof typeof INPUTS, unknown>>;

/** In any other list, a string is a text. */
const LISTS_PATHS = ['data', 'validation'];
/** Where one of these is a folder, all the files below it are read. */
const READ_WHOLE = ['data', 'validation', 'corpus'];

function holds(outer: string, inner: string): boolean {
  return inner.startsWith(outer.endsWith(sep) ? outer : outer + sep);
}

/** Refuses an output folder that is one of the inputs or holds one, also through links, or that would become input. */
export async function requireApart(output: string, inputs: Inputs): Promise<void> {
  const folder = await realFolder(output);
  for (const [name, what] of Object.entries(INPUTS)) {
    const given = inputs[name as keyof Inputs];
    for (const path of Array.isArray(given) && LISTS_PATHS.includes(name) ? given : [given]) {
      // One that cannot be read fails where it is read.
      const found = typeof path === 'string' && (await statIfExists(path).catch(() => undefined));
      if (!found) continue;
      const input = await realpath(path).catch(() => path);
      if (input === folder) throw refuseOutput(output, `it is ${what}. Name another folder`);
      if (holds(folder, input)) throw refuseOutput(output, `it holds ${what}, ${path}. Name another folder`);
      if (found.isDirectory() && READ_WHOLE.includes(name) && holds(input, folder)) {
        const cause = `it lies in ${what}, ${path}, so the next run would read it`;
        throw refuseOutput(output, `${cause}. Name a folder outside it`);
      }
    }
  }
}
