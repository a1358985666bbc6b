import { dataError } from '../errors.js';
import { forEachLine } from './text.js';

/** A line of UmlsBERT's token table. `type` may be empty. */
export interface TokenEntry {
  token: string;
  concept: string;
  type: string;
}

const BARE_TOKEN = /^([^|]*|(##)?\|+)$/;

/** Reads the `token|CUI|TUI` lines of UmlsBERT's `vocab_updated.txt`. Lines with only a token are skipped. */
export async function readTokenEntries(file: string, signal?: AbortSignal): Promise<TokenEntry[]> {
  const entries: TokenEntry[] = [];
  await forEachLine(file, { signal }, (raw, line) => {
    const text = raw.trim();
    // A token may itself be `|` or `##|`, so the fields are counted from the end.
    const fields = text.split('|');
    const [concept, type] = fields.splice(-2).map((field) => field.trim());
    const token = fields.join('|').trim();
    if (token && concept && BARE_TOKEN.test(token)) entries.push({ token, concept, type });
    else if (!BARE_TOKEN.test(text)) {
      const cause = 'expected token|concept|type, as in lungs|C0024109|T023, or a token alone.';
      throw dataError(file, line, cause);
    }
  });
  if (entries.length > 0) return entries;
  const cause = "it has no token|concept|type line. Give UmlsBERT's vocab_updated.txt, or one like it.";
  throw dataError(file, undefined, cause);
}
