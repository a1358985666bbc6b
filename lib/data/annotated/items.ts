import { z } from 'zod';
import { dataError } from '../../errors.js';
import { requireShallowJson } from '../../io/bounds.js';
import { forEachLine } from '../text.js';
import type { Collector, Span } from './types.js';

/** Two lower-case letters around an offset suggest that it counts code points, as Python does, not UTF-16 units. */
const IN_WORD = /^\p{Ll}{2}$/u;

const entitySchema = z.object({
  start: z.int().min(0),
  end: z.int(),
  type: z.string().trim().min(1),
  text: z.string().optional(),
});
const itemSchema = z.object({ text: z.string(), entities: z.array(entitySchema) });

/** Takes one object, given by the caller or read from JSON Lines. */
export type AddItem = (value: unknown, source: string, line: number, collector: Collector) => void;

/** Checks that spans lie in their text, and that those that quote it do so rightly. */
export function checkSpans(
  item: { text: string; source: string; line: number },
  spans: (Span & { text?: string })[],
  noun: 'entity' | 'mention',
  collector: Collector,
): void {
  const { source, line } = item;
  for (const { start, end, text } of spans) {
    if (text === undefined && [start, end].some((at) => IN_WORD.test(item.text.slice(at - 1, at + 1)))) {
      const cause = `the ${noun} starts or ends inside a word. Offsets count UTF-16 units, so an emoji counts twice`;
      collector.warn(source, line, cause);
    }
    const fits = start < end && end <= item.text.length;
    if (fits && (text === undefined || text === item.text.slice(start, end))) continue;
    const cause = `the ${noun} at ${start} to ${end} does not fit the text. Offsets count UTF-16 units from 0, and the end is excluded.`;
    throw dataError(source, line, cause);
  }
}

/** Validates and adds one `{ text, entities }` object. */
export const addTaggedText: AddItem = (value, source, line, collector) => {
  const item = itemSchema.safeParse(value).data;
  if (!item)
    throw dataError(source, line, 'expected { text, entities }, where each entity is { start, end, type }.');
  checkSpans({ text: item.text, source, line }, item.entities, 'entity', collector);
  collector.add({ ...item, source, line });
};

export function readItemLines(
  file: string,
  collector: Collector,
  addItem: AddItem,
  listName: string,
): Promise<void> {
  function parse(row: string, line: number): unknown {
    requireShallowJson(row, `${file}:${line}`);
    try {
      return JSON.parse(row);
    } catch {
      throw dataError(file, line, `it is not JSON. Give one { "text", "${listName}" } object on each line.`);
    }
  }
  return forEachLine(file, collector, (row, line) => {
    if (row.trim() !== '') addItem(parse(row, line), file, line, collector);
  });
}
