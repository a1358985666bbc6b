import { JSONParser, TokenType } from '@streamparser/json';
import type { z } from 'zod';
import { truncate } from '../../data/strings.js';
import { forEachLine, readText } from '../../data/text.js';
import { BertmcnError, dataError, messageOf, throwIfAborted } from '../../errors.js';
import { requireNesting } from '../../io/bounds.js';
import { warn } from '../../io/notices.js';
import type { TerminologyOptions } from '../options.js';
import type { ReleaseFile } from '../release.js';
import type { RetiredConcept, TerminologyConcept, TerminologyInfo } from '../types.js';

/** What a reader found, before `buildTerminology` has merged and checked it. */
export interface RawTerminology {
  info: TerminologyInfo;
  concepts: Iterable<TerminologyConcept> | AsyncIterable<TerminologyConcept>;
  retired: Iterable<RetiredConcept>;
}

/** Reads a format from its main file. `files` are all those of the same release. */
export type Reader = (
  main: ReleaseFile,
  options: TerminologyOptions,
  files: ReleaseFile[],
) => Promise<RawTerminology>;

export async function* textOf(file: ReleaseFile, { encoding, signal }: TerminologyOptions) {
  yield* readText(await file.open(), { encoding, signal });
}

/** Visits the lines that are not blank, with their numbers from 1. */
export async function forEachNonBlankLine(
  file: ReleaseFile,
  options: TerminologyOptions,
  visit: (text: string, line: number) => void,
): Promise<void> {
  await forEachLine(await file.open(), options, (text, line) => text.trim() && visit(text, line));
}

/** Visits the rows of a release's table, which has no quoting and at least `width` fields a row. */
export async function forEachRow(
  file: ReleaseFile | undefined,
  layout: { separator: string; width: number; containing?: string },
  options: TerminologyOptions,
  visit: (fields: string[], line: number) => void,
): Promise<void> {
  if (!file) return;
  const { separator, width, containing = '' } = layout;
  let isEmpty = true;
  await forEachNonBlankLine(file, options, (text, line) => {
    isEmpty = false;
    if (!text.includes(containing)) return;
    const fields = text.split(separator);
    if (fields.length < width || !fields[0].trim()) {
      const expected = `an id and at least ${width} fields separated by ${JSON.stringify(separator)}`;
      const cause = `expected ${expected}, but found ${fields.length}. Use the file as it was released.`;
      throw dataError(file.path, line, cause);
    }
    fields[fields.length - 1] = fields[fields.length - 1].trimEnd();
    visit(fields, line);
  });
  if (isEmpty) warn(options, `${file.path} is empty. If the release had anything in it, get a fresh copy.`);
}

/** A part of a JSON document. */
interface JsonPart {
  /** The keys that lead to it. */
  path: (string | number | undefined)[];
  /** Validates the part against `schema` and returns it. */
  as<Schema extends z.ZodType>(schema: Schema): z.output<Schema>;
}

/** Visits the parts of a JSON file at `paths`, such as `$.concept.*`, without holding the rest. */
export async function forEachJsonPart(
  file: ReleaseFile,
  paths: string[],
  options: TerminologyOptions,
  visit: (part: JsonPart) => void,
): Promise<void> {
  let line = 1;
  const parts: JsonPart[] = [];
  const parser = new JSONParser({ paths, keepStack: false });
  let depth = 0;
  parser.onToken = ({ token }) => {
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    else if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET)
      requireNesting(++depth, `${file.path}:${line}`);
  };
  parser.onValue = ({ value, key, stack }) => {
    const path = [...stack.slice(1).map((level) => level.key), key];
    const place = { file, line, path };
    parts.push({ path, as: (schema) => validate(schema, value, place) });
  };
  const feed = (action: () => void) => {
    try {
      action();
    } catch (error) {
      if (error instanceof BertmcnError) throw error;
      const cause = `this is not valid JSON, or is cut short (${truncate(messageOf(error), 200)}). Correct it or get a fresh copy.`;
      throw dataError(file.path, line, cause);
    }
  };
  for await (const chunk of textOf(file, options)) {
    // The parser is fed one line at a time, so that an error can give its line number.
    for (const [index, text] of chunk.split('\n').entries()) {
      if (index > 0) line++;
      feed(() => parser.write(index > 0 ? `\n${text}` : text));
    }
    for (const part of parts.splice(0)) visit(part);
    throwIfAborted(options.signal);
  }
  if (!parser.isEnded) feed(() => parser.end());
}

export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  { file, line, path }: { file: ReleaseFile; line?: number; path: JsonPart['path'] },
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const where = [...path, ...issue.path].map((key) => truncate(String(key))).join('.');
  throw dataError(file.path, line, `${where}: ${issue.message}. Correct it or get a fresh copy.`);
}

/** Yields a map's values and deletes each one, so that a large release is never in memory twice. */
export function* drain<Value>(map: Map<string, Value>): Iterable<Value> {
  for (const [key, value] of map) {
    map.delete(key);
    yield value;
  }
}
