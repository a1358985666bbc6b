import { readFile } from 'node:fs/promises';
import { packagePath } from '../../io/paths.js';
import { verifyShipped } from '../../io/shipped.js';

export const WORDS_FILE = packagePath('models', 'medical', 'words.txt');

let words: Promise<Set<string>> | undefined;

/** The words of the `medical` model's names and phrases, as `wordsOf` spells them. scripts/medical/words.ts writes them. */
export function readMedicalWords(): Promise<ReadonlySet<string>> {
  words ??= verifyShipped(WORDS_FILE)
    .then((file) => readFile(file, 'utf8'))
    .then((text) => new Set(text.trimEnd().split('\n')));
  return words;
}
