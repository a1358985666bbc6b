import { dataError } from '../../errors.js';
import { forEachLine } from '../text.js';
import { offsetOf, SpanLocator } from './offsets.js';
import type { AnnotatedText, Collector } from './types.js';

export const PUBTATOR_TEXT = /^([^\s|]+)\|([ta])\|(.*)$/s;

/**
 * Reads PubTator: `id|t|title`, `id|a|abstract`, then one mention per line. Offsets index the title and the
 * abstract, joined by a space.
 */
export async function readPubtator(file: string, collector: Collector): Promise<void> {
  let current: { id: string; annotated: AnnotatedText; locator?: SpanLocator } | undefined;
  await forEachLine(file, collector, (row, line) => {
    if (row.trim() === '') return;
    const [, id, part, text] = PUBTATOR_TEXT.exec(row.trimStart()) ?? [];
    if (part === 'a' && current?.id === id && !current.locator) current.annotated.text += ` ${text}`;
    else if (part) {
      if (current) collector.add(current.annotated);
      current = { id, annotated: { text, entities: [], source: file, line } };
    } else {
      const [owner, start, end, quoted, type, ids] = row.split('\t').map((field) => field.trim());
      if (owner !== current?.id) {
        const cause =
          'expected id|t|title, id|a|abstract, or a mention that starts with the id of the text above it and a tab.';
        throw dataError(file, line, cause);
      }
      // Relation lines are skipped. They have a relation type in the field where mentions have their start.
      if (end !== undefined && /^\D/.test(start)) return;
      const span = { start: offsetOf(start, file, line), end: offsetOf(end, file, line) };
      if (!type) throw dataError(file, line, 'expected id, start, end, text and type, with tabs between.');
      current.locator ??= new SpanLocator(current.annotated.text, file, collector);
      current.annotated.entities.push({ ...current.locator.locate([span], quoted, line), type, ids });
    }
  });
  if (current) collector.add(current.annotated);
}
