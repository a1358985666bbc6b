import { realpath } from 'node:fs/promises';
import { sep } from 'node:path';
import { statIfExists } from './files.js';
import { realFolder, refuseOutput } from './folder.js';

/** The options that can be input paths, with their names in messages. */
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
  definitions: 'the definitions',
  nearMisses: 'the near misses',
  add: 'the concepts to add',
  synonyms: 'the synonyms',
  examples: 'the examples',
  codings: 'the codings',
};

export type Inputs = Partial<Record<keyof typeof INPUTS, unknown>>;

/** The options in which an array holds paths. In the other options, an array holds texts. */
const LISTS_PATHS = ['data', 'validation', 'examples'];
/** The options for which a folder means every file below it. */
const READ_WHOLE = ['data', 'validation', 'corpus'];

function holds(outer: string, inner: string): boolean {
  return inner.startsWith(outer.endsWith(sep) ? outer : outer + sep);
}

/** Rejects an output folder that is an input, contains one, or lies inside an input folder. Links are followed. */
export async function requireApart(output: string, inputs: Inputs): Promise<void> {
  const folder = await realFolder(output);
  for (const [name, what] of Object.entries(INPUTS)) {
    const given = inputs[name as keyof Inputs];
    for (const path of Array.isArray(given) && LISTS_PATHS.includes(name) ? given : [given]) {
      // An unreadable input is skipped here, and reported later by its reader.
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
