import { posix } from 'node:path';
import yauzl, { type ZipFile } from 'yauzl';
import { BertmcnError, dataError, messageOf, msg, option, throwIfAborted } from '../../../errors.js';
import { entryBytes, zipEntries } from '../../../io/archive.js';
import { limitError } from '../../../io/bounds.js';
import { statIfExists } from '../../../io/files.js';
import { LIMITS } from '../../../limits.js';
import type { Bytes, Source } from '../../bytes.js';
import { truncate } from '../../strings.js';
import type { Row } from '../row.js';
import { mergedRanges } from './merged.js';
import { builtInFormat, FORMAT_LENGTH } from './numbers.js';
import { type CellContext, sheetRows } from './sheet.js';
import { RichText, unescapeCell, type XmlVisitor, xmlParser } from './xml.js';

const TRUE = /^(1|true)$/;

interface Sheet {
  name: string;
  part: string;
  isHidden: boolean;
}

/**
 * Opens an xlsx file. Sheets are streamed, and only the shared strings are held in memory. The xlsx libraries
 * either load a whole sheet or, when streaming, corrupt rich text and non-ASCII characters.
 */
export async function openWorkbook(source: Source, bytes: Bytes, signal?: AbortSignal) {
  let zip: ZipFile | undefined;
  try {
    zip = await openZip(source, bytes);
    return await readWorkbook(bytes.name, zip, signal);
  } catch (error) {
    zip?.close();
    throw damaged(bytes.name, error);
  }
}

function damaged(name: string, error: unknown): BertmcnError {
  if (error instanceof BertmcnError) return error;
  const cause = `this is not a readable xlsx workbook (${truncate(messageOf(error), 200)}). Save it again as .xlsx or CSV.`;
  return dataError(name, undefined, cause);
}

function checkSize(name: string, size: number): void {
  if (size <= LIMITS.workbookBytes) return;
  const most = `${LIMITS.workbookBytes / 2 ** 20} MiB`;
  throw limitError(name, `the workbook needs more than ${most} in memory. Save it as CSV`);
}

/** A zip file's directory is at its end, so a stream or a gzipped workbook has to be buffered whole. */
async function openZip(source: Source, bytes: Bytes): Promise<ZipFile> {
  if (typeof source === 'string' && !bytes.gzipped && (await statIfExists(source))?.isFile()) {
    await bytes.close();
    return yauzl.openPromise(source, { autoClose: false });
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes.all) {
    size += chunk.length;
    checkSize(bytes.name, size);
    chunks.push(chunk);
  }
  return yauzl.fromBufferPromise(Buffer.concat(chunks));
}

/** Opens the XML parts of a workbook's zip file, by their paths in lower case. */
async function openParts(file: string, zip: ZipFile, signal?: AbortSignal) {
  const entries = await zipEntries(zip, file, 'If you trust it, save it as CSV');
  const parts = new Map(entries.map((entry) => [entry.fileName.toLowerCase(), entry]));

  async function* text(part: string): AsyncIterable<string> {
    const entry = parts.get(part);
    if (!entry) throw new Error(`${part} is missing`);
    const decoder = new TextDecoder('utf-8', { fatal: true });
    for await (const chunk of entryBytes(zip, entry)) {
      throwIfAborted(signal);
      yield decoder.decode(chunk, { stream: true });
    }
  }

  /** Parses a whole part. A missing one is skipped. */
  async function visit(part: string | undefined, visitor: XmlVisitor): Promise<void> {
    const entry = part && parts.get(part);
    if (!entry) return;
    // The stated size can be trusted, because yauzl rejects an entry that unpacks to more.
    checkSize(file, entry.uncompressedSize);
    const parser = xmlParser(file, visitor);
    for await (const chunk of text(part)) parser.write(chunk);
    parser.close();
  }

  /** Reads the relationships of the part `owner`. Pass `''` for those of the package itself. */
  async function relationsOf(owner: string) {
    const { dir, base } = posix.parse(owner);
    const relations: { id?: string; type: string; part: string }[] = [];
    await visit(posix.join(dir, '_rels', `${base}.rels`), {
      open(_, { Id: id, Type: type, Target: target }) {
        if (!type || !target) return;
        const part = posix.resolve('/', dir, target).slice(1).toLowerCase();
        relations.push({ id, type: posix.basename(type), part });
      },
    });
    return relations;
  }

  return { text, visit, relationsOf };
}

async function readWorkbook(file: string, zip: ZipFile, signal?: AbortSignal) {
  const { text, visit, relationsOf } = await openParts(file, zip, signal);
  const main = (await relationsOf('')).find(({ type }) => type === 'officeDocument')?.part;
  if (!main?.endsWith('.xml')) throw new Error('it is another kind of zip file');
  const relations = await relationsOf(main);
  const sheets: Sheet[] = [];
  const context: CellContext = { strings: [], formats: [], from1904: false, awaitsCalculation: false };
  await visit(main, {
    open(tag, attributes) {
      if (tag === 'workbookPr') context.from1904 ||= TRUE.test(attributes.date1904 ?? '');
      if (tag === 'calcPr') context.awaitsCalculation = TRUE.test(attributes.fullCalcOnLoad ?? '');
      if (tag !== 'sheet') return;
      const { name = '', state = 'visible' } = attributes;
      const id = Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1];
      const target = relations.find((relation) => relation.id === id && relation.type === 'worksheet');
      if (target) sheets.push({ name, part: target.part, isHidden: state !== 'visible' });
    },
  });
  if (sheets.length === 0) throw new Error('it has no sheets');
  const partOf = (kind: string) => relations.find(({ type }) => type === kind)?.part;
  await visit(partOf('sharedStrings'), stringCollector(context.strings));
  await visit(partOf('styles'), formatCollector(context.formats));

  /** With `isGlance`, merged cells are not filled, which saves a pass over the whole sheet. */
  async function* rows(sheet: Sheet, isGlance = false): AsyncIterable<Row[]> {
    try {
      const merged = isGlance ? [] : await mergedRanges(text(sheet.part));
      yield* sheetRows(file, text(sheet.part), context, merged);
    } catch (error) {
      throw damaged(file, error);
    }
  }
  return {
    sheets: (wanted?: string | number) => selectSheets(file, sheets, wanted),
    rows,
    close: () => zip.close(),
  };
}

/** The sheet with this name or number, or else every visible one. */
function selectSheets(file: string, sheets: Sheet[], wanted?: string | number): Sheet[] {
  const visible = sheets.filter(({ isHidden }) => !isHidden);
  if (wanted === undefined) return visible.length > 0 ? visible : sheets;
  const key = typeof wanted === 'string' ? wanted.trim().toLowerCase() : undefined;
  const sheet = sheets.find(({ name }) => name.trim().toLowerCase() === key) ?? sheets[Number(wanted) - 1];
  if (sheet) return [sheet];
  const names = sheets.map(({ name }) => `'${name}'`).join(', ');
  const message = msg`${file} has no sheet '${wanted}'. Pass one of ${names} as ${option('sheet')}.`;
  throw new BertmcnError('INVALID_OPTION', message);
}

function stringCollector(strings: string[]): XmlVisitor {
  const string = new RichText();
  return {
    open: (tag) => string.open(tag),
    close: (tag, text) => (tag === 'si' ? strings.push(string.take()) : string.close(tag, text)),
  };
}

function formatCollector(formats: string[]): XmlVisitor {
  const custom = new Map<string, string>();
  let isCellStyle = false;
  return {
    open(tag, { numFmtId: id = '0', formatCode = '' }) {
      if (tag === 'numFmt') custom.set(id, unescapeCell(formatCode).slice(0, FORMAT_LENGTH));
      if (tag === 'cellXfs') isCellStyle = true;
      if (tag === 'xf' && isCellStyle) formats.push(custom.get(id) ?? builtInFormat(Number(id)));
    },
    close(tag) {
      if (tag === 'cellXfs') isCellStyle = false;
    },
  };
}
