import { z } from 'zod';
import { dataError } from '../../errors.js';
import { requireShallowJson } from '../../io/bounds.js';
import { forEachLine } from '../text.js';
import type { Collector } from './types.js';

/** Two lower-case letters around an offset suggest that it counts code points, as Python does, not UTF-16 units. */
const IN_WORD = /^\p{Ll}{2}$/u;

const entitySchema = z.object({
  start: z.int().min(0),
  end: z.int(),
  type: z.string().trim().min(1),
  text: z.string().optional(),
});
const itemSchema = z.object({ text: z.string(), entities: z.array(entitySchema) });

/** Validates and adds one `{ text, entities }` object, given by the caller or read from JSON Lines. */
export function addItem(value: unknown, source: string, line: number, collector: Collector): void {
  const item = itemSchema.safeParse(value).data;
  if (!item)
    throw dataError(source, line, 'expected { text, entities }, where each entity is { start, end, type }.');
  for (const { start, end, text } of item.entities) {
    if (text === undefined && [start, end].some((at) => IN_WORD.test(item.text.slice(at - 1, at + 1)))) {
      const cause =
        'the entity starts or ends inside a word. Offsets count UTF-16 units, so an emoji counts twice';
      collector.warn(source, line, cause);
    }
    const fits = start < end && end <= item.text.length;
    if (fits && (text === undefined || text === item.text.slice(start, end))) continue;
    const cause = `the entity at ${start} to ${end} does not fit the text. Offsets count UTF-16 units from 0, and the end is excluded.`;
    throw dataError(source, line, cause);
  }
  collector.add({ ...item, source, line });
}

export function readItemLines(file: string, collector: Collector): Promise<void> {
  function parse(row: string, line: number): unknown {
    requireShallowJson(row, `${file}:${line}`);
    try {
      return JSON.parse(row);
    } catch {
      throw dataError(file, line, 'it is not JSON. Give one { "text", "entities" } object on each line.');
    }
  }
  return forEachLine(file, collector, (row, line) => {
    if (row.trim() !== '') addItem(parse(row, line), file, line, collector);
  });
}
