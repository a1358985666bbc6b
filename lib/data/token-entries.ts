import { dataError } from '../errors.js';
import type { TokenEntry } from '../tokenizer/token-table.js';
import { readLines } from './text.js';

const BARE_TOKEN = /^([^|]*|(##)?\|+)$/;

/** Reads UmlsBERT's `vocab_updated.txt`: `token|CUI|TUI` lines, among any number of lines that are only a token. */
export async function readTokenEntries(file: string, signal?: AbortSignal): Promise<TokenEntry[]> {
  const entries: TokenEntry[] = [];
  let line = 0;
  for await (const lines of readLines(file, { signal })) {
    for (const text of lines.map((raw) => raw.trim())) {
      line++;
      // A token may itself be `|` or `##|`, so the fields are counted from the end.
      const fields = text.split('|');
      const [concept, type] = fields.splice(-2).map((field) => field.trim());
      const token = fields.join('|').trim();
      if (token && concept && BARE_TOKEN.test(token)) entries.push({ token, concept, type });
      else if (!BARE_TOKEN.test(text)) {
        throw dataError(
          file,
          line,
          'expected token|concept|type, as in lungs|C0024109|T023, or a token alone.',
        );
      }
    }
  }
  if (entries.length > 0) return entries;
  throw dataError(
    file,
    undefined,
    "it has no token|concept|type line. Give UmlsBERT's vocab_updated.txt, or one like it.",
  );
}
