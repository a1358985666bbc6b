import { basename, dirname, extname, join, relative, sep } from 'node:path';
import { z } from 'zod';
import { BertmcnError, dataError } from '../../errors.js';
import { exists } from '../../io/files.js';
import { warn } from '../../io/notices.js';
import { numbered } from '../../io/pace.js';
import { requireDocumentLength } from '../../limits.js';
import { describe, isIterable } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { filesUnder } from '../files-under.js';
import { append } from '../multimap.js';
import { looksLikeJson } from '../tables/jsonl.js';
import { readStart } from '../whole-file.js';
import { readConll } from './conll.js';
import { readI2b2Xml } from './i2b2-xml.js';
import { type AddItem, addTaggedText, readItemLines } from './items.js';
import { PUBTATOR_TEXT, readPubtator } from './pubtator.js';
import { readBrat, readI2b2Concepts } from './standoff.js';
import type { AnnotatedText, Collector, Entity, TaggedText } from './types.js';

const FORMATS = ['conll', 'pubtator', 'brat', 'i2b2', 'jsonl'] as const;

/** A file or a folder, or an iterable of such paths or of texts with their entities. */
export type TaggedTexts = string | Iterable<string | TaggedText> | AsyncIterable<string | TaggedText>;

export interface AnnotatedOptions {
  /** Default: detected from the files. `'i2b2'` covers all four of its layouts. */
  format?: (typeof FORMATS)[number];
  /** The text encoding. UTF-8, UTF-16 and Windows-1252 are detected. */
  encoding?: string;
}

export const annotatedOptionsShape = {
  format: z.enum(FORMATS).optional(),
  encoding: z.string().min(1).optional(),
};

/** What a caller of `readSources` does differently from another: taggers keep spans alone, and posts their labels too. */
export interface Reading {
  /** The key of an item's list, for messages. */
  listName: 'entities' | 'mentions';
  add: Collector['add'];
  addItem: AddItem;
  readBrat: typeof readBrat;
}

type Settings = AnnotatedOptions & Reading;

const ITERABLE = 'the texts';
const STANDOFF = new Map([
  ['.ann', 'brat'],
  ['.con', 'i2b2'],
]);
const READERS = { conll: readConll, pubtator: readPubtator, i2b2: readI2b2Xml };
/** Files in a folder that hold both the text and its annotations. */
const STANDALONE_FILE = /\.(xml|conll\w*|iob2?|bio|tsv|txt|pubtator|jsonl)(\.gz)?$/i;

const extensionOf = (file: string) => extname(file).toLowerCase();
const stemOf = (file: string) => basename(file, extname(file));

/** Finds the text of a standoff file: beside it, or else the nearest in `texts`, or else in a sibling `txt` folder. */
async function textFileOf(file: string, texts: Map<string, string[]>): Promise<string> {
  const name = `${stemOf(file)}.txt`;
  const distance = (other: string) => relative(dirname(file), other).split(sep).length;
  const given = (texts.get(stemOf(file)) ?? []).toSorted((a, b) => distance(a) - distance(b));
  for (const path of [join(dirname(file), name), ...given, join(dirname(file), '..', 'txt', name)]) {
    if (await exists(path)) return path;
  }
  const cause = `its text, ${name}, is missing. Put it beside this file, or name a folder that holds both.`;
  throw dataError(file, undefined, cause);
}

function detectFormat(firstLine: string): keyof typeof READERS | 'jsonl' {
  // A CoNLL token can look like the start of XML or PubTator, but a tag follows it.
  if (/^<[?!A-Za-z]/.test(firstLine) && !/\s(O|[BI]-\S+)$/.test(firstLine)) return 'i2b2';
  if (looksLikeJson(firstLine)) return 'jsonl';
  return PUBTATOR_TEXT.test(firstLine) && !/\t(O|[BI]-\S+)$/.test(firstLine) ? 'pubtator' : 'conll';
}

async function readStandalone(file: string, options: Settings, collector: Collector): Promise<void> {
  const annotations = join(dirname(file), `${stemOf(file)}.ann`);
  if (options.format === 'brat' || (!options.format && (await exists(annotations))))
    return options.readBrat(annotations, file, collector);
  const [firstLine] = (await readStart(file, collector)).trimStart().split(/[\r\n]/);
  const format = options.format ?? detectFormat(firstLine);
  if (format === 'jsonl') return readItemLines(file, collector, options.addItem, options.listName);
  return READERS[format](file, collector);
}

/**
 * Reads files and folders. If there are standoff files (`.ann`, `.con`), texts are read only through them. In
 * a folder with XML files, the other files are skipped, because i2b2 ships derived copies beside its XML.
 */
async function readPaths(paths: string[], options: Settings, collector: Collector): Promise<void> {
  const found = [];
  for (const path of paths) found.push({ path, ...(await filesUnder(path)) });
  const texts = new Map<string, string[]>();
  const all = found.flatMap(({ files }) => files);
  for (const file of all) if (extensionOf(file) === '.txt') append(texts, stemOf(file), file);
  const standoffOf = (file: string) => {
    const format = STANDOFF.get(extensionOf(file));
    if (!format || (options.format ?? format) !== format) return undefined;
    return format === 'brat' ? options.readBrat : readI2b2Concepts;
  };
  const hasStandoff = all.some(standoffOf);
  for (const { files, isFolder } of found) {
    const hasXml =
      files.some((file) => extensionOf(file) === '.xml') && (options.format ?? 'i2b2') === 'i2b2';
    for (const file of files) {
      const standoff = standoffOf(file);
      if (standoff) await standoff(file, await textFileOf(file, texts), collector);
      else if (hasStandoff && (isFolder || extensionOf(file) === '.txt')) continue;
      else if (!isFolder || (hasXml ? extensionOf(file) === '.xml' : STANDALONE_FILE.test(file)))
        await readStandalone(file, options, collector);
    }
  }
}

/** Trims whitespace from the entities' spans, removes duplicates and sorts them. */
function cleanEntities(text: string, entities: Entity[]): Entity[] {
  const distinct = new Map<string, Entity>();
  for (const entity of entities) {
    const quote = text.slice(entity.start, entity.end);
    const start = entity.end - quote.trimStart().length;
    const [end, type] = [start + quote.trim().length, entity.type.trim()];
    if (start < end) distinct.set(`${start} ${end} ${type}`, { start, end, type });
  }
  return [...distinct.values()].sort((a, b) => a.start - b.start || a.end - b.end);
}

/** Gives `reading` every text of a source, and reports the warnings. Returns the source's name. */
export async function readSources(
  source: unknown,
  options: AnnotatedOptions & ProgressOptions,
  reading: Reading,
): Promise<string> {
  const { format, encoding, signal } = options;
  if (typeof source !== 'string' && !isIterable(source)) {
    const message = `Annotated text must be a path, or an iterable of { text, ${reading.listName} }, but got ${describe(source)}.`;
    throw new BertmcnError('INVALID_OPTION', message);
  }
  const warnings = new Map<string, { place: string; count: number }>();
  const collector: Collector = {
    encoding,
    signal,
    add: reading.add,
    warn(file, line, cause) {
      const { place = `${file}:${line}`, count = 0 } = warnings.get(cause) ?? {};
      warnings.set(cause, { place, count: count + 1 });
    },
  };
  const paths: string[] = [];
  for await (const [item, count] of numbered(typeof source === 'string' ? [source] : source, signal)) {
    if (typeof item === 'string') paths.push(item);
    else reading.addItem(item, ITERABLE, count, collector);
  }
  await readPaths(paths, { format, ...reading }, collector);
  for (const [cause, { place, count }] of warnings) {
    warn(options, `${place}: ${cause}. Mentions like this one: ${count}.`);
  }
  return paths[0] ?? ITERABLE;
}

/** Reads CoNLL, PubTator, brat, i2b2 (2006, 2010, 2012, 2014), JSON Lines or an iterable, and checks every mention. */
export async function readAnnotated(
  source: TaggedTexts,
  options: AnnotatedOptions & ProgressOptions,
): Promise<AnnotatedText[]> {
  const texts: AnnotatedText[] = [];
  const name = await readSources(source, options, {
    listName: 'entities',
    add({ text, entities, source, line }) {
      requireDocumentLength(text, `${source}:${line}: the text`);
      if (text.trim() !== '') texts.push({ text, entities: cleanEntities(text, entities), source, line });
    },
    addItem: addTaggedText,
    readBrat,
  });
  if (texts.length > 0) return texts;
  throw dataError(
    name,
    undefined,
    'found no annotated text. Give CoNLL, PubTator, brat, i2b2 or JSON Lines.',
  );
}
