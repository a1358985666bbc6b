import { posix } from 'node:path';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { BertmcnError, dataError, messageOf, throwIfAborted } from '../../../errors.js';
import { entryBytes, zipEntries } from '../../../io/archive.js';
import { statIfExists } from '../../../io/files.js';
import { LIMITS } from '../../../limits.js';
import type { Bytes, Source } from '../../bytes.js';
import { truncate } from '../../strings.js';
import type { Row } from '../row.js';
import { builtInFormat } from './numbers.js';
import { type CellContext, sheetRows } from './sheet.js';
import { RichText, type XmlVisitor, xmlParser } from './xml.js';

/** Excel's longest number format. */
const FORMAT_LENGTH = 255;

interface Sheet {
  name: string;
  part: string;
  isHidden: boolean;
}

/**
 * Opens an xlsx file. Sheets are streamed, and only the shared strings are held in memory. The xlsx libraries
 * either load a whole sheet or, when streaming, corrupt rich text and non-ASCII characters.
 */
export async function openWorkbook(source: Source, bytes: Bytes, signal?: AbortSignal): Promise<Workbook> {
  let zip: ZipFile | undefined;
  try {
    zip = await openZip(source, bytes);
    const workbook = new Workbook(bytes.name, zip, signal);
    await workbook.load();
    return workbook;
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
  throw new BertmcnError(
    'LIMIT_EXCEEDED',
    `${name}: the workbook needs more than ${LIMITS.workbookBytes / 2 ** 20} MiB in memory. Save it as CSV.`,
  );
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

class Workbook {
  readonly #name: string;
  readonly #zip: ZipFile;
  readonly #signal?: AbortSignal;
  readonly #parts = new Map<string, Entry>();
  readonly #sheets: Sheet[] = [];
  readonly #context: CellContext = { strings: [], formats: [], from1904: false };

  constructor(name: string, zip: ZipFile, signal?: AbortSignal) {
    this.#name = name;
    this.#zip = zip;
    this.#signal = signal;
  }

  readonly close = (): void => this.#zip.close();

  async load(): Promise<void> {
    for (const entry of await zipEntries(this.#zip, this.#name, 'If you trust it, save it as CSV'))
      this.#parts.set(entry.fileName.toLowerCase(), entry);
    const main = (await this.#relations('')).find(({ type }) => type === 'officeDocument')?.part;
    if (!main?.endsWith('.xml')) throw new Error('it is another kind of zip file');
    const relations = await this.#relations(main);
    await this.#visit(main, {
      open: (tag, attributes) => {
        if (tag === 'workbookPr') this.#context.from1904 ||= /^(1|true)$/.test(attributes.date1904 ?? '');
        if (tag !== 'sheet') return;
        const { name = '', state = 'visible' } = attributes;
        const id = Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1];
        const target = relations.find((relation) => relation.id === id && relation.type === 'worksheet');
        if (target) this.#sheets.push({ name, part: target.part, isHidden: state !== 'visible' });
      },
    });
    if (this.#sheets.length === 0) throw new Error('it has no sheets');
    const [strings, styles] = ['sharedStrings', 'styles'].map((kind) =>
      relations.find(({ type }) => type === kind),
    );
    if (strings) await this.#loadStrings(strings.part);
    if (styles) await this.#loadFormats(styles.part);
  }

  /** The sheet with this name or number, or else every visible one. */
  sheets(wanted?: string | number): Sheet[] {
    if (wanted === undefined) {
      const visible = this.#sheets.filter(({ isHidden }) => !isHidden);
      return visible.length > 0 ? visible : this.#sheets;
    }
    const key = typeof wanted === 'string' ? wanted.trim().toLowerCase() : undefined;
    const sheet =
      this.#sheets.find(({ name }) => name.trim().toLowerCase() === key) ?? this.#sheets[Number(wanted) - 1];
    if (sheet) return [sheet];
    const names = this.#sheets.map(({ name }) => `'${name}'`).join(', ');
    throw new BertmcnError(
      'INVALID_OPTION',
      `${this.#name} has no sheet '${wanted}'. Pass one of ${names} as sheet (--sheet).`,
    );
  }

  async *rows(sheet: Sheet): AsyncIterable<Row[]> {
    try {
      yield* sheetRows(this.#name, this.#text(sheet.part), this.#context);
    } catch (error) {
      throw damaged(this.#name, error);
    }
  }

  async *#text(part: string): AsyncIterable<string> {
    const entry = this.#parts.get(part);
    if (!entry) throw new Error(`${part} is missing`);
    const decoder = new TextDecoder('utf-8', { fatal: true });
    for await (const chunk of entryBytes(this.#zip, entry)) {
      throwIfAborted(this.#signal);
      yield decoder.decode(chunk, { stream: true });
    }
  }

  async #visit(part: string, visitor: XmlVisitor): Promise<void> {
    const entry = this.#parts.get(part);
    if (!entry) return;
    // The stated size can be trusted, because yauzl rejects an entry that unpacks to more.
    checkSize(this.#name, entry.uncompressedSize);
    const parser = xmlParser(this.#name, visitor);
    for await (const text of this.#text(part)) parser.write(text);
    parser.close();
  }

  /** Reads the relationships of the part `owner`. Pass `''` for those of the package itself. */
  async #relations(owner: string): Promise<{ id?: string; type: string; part: string }[]> {
    const { dir, base } = posix.parse(owner);
    const relations: { id?: string; type: string; part: string }[] = [];
    await this.#visit(posix.join(dir, '_rels', `${base}.rels`), {
      open(_, { Id: id, Type: type, Target: target }) {
        if (!type || !target) return;
        const part = posix.resolve('/', dir, target).slice(1).toLowerCase();
        relations.push({ id, type: posix.basename(type), part });
      },
    });
    return relations;
  }

  #loadStrings(part: string): Promise<void> {
    const string = new RichText();
    return this.#visit(part, {
      open: (tag) => string.open(tag),
      close: (tag, text) =>
        tag === 'si' ? this.#context.strings.push(string.take()) : string.close(tag, text),
    });
  }

  #loadFormats(part: string): Promise<void> {
    const custom = new Map<string, string>();
    let isCellStyle = false;
    return this.#visit(part, {
      open: (tag, { numFmtId: id = '0', formatCode = '' }) => {
        if (tag === 'numFmt') custom.set(id, formatCode.slice(0, FORMAT_LENGTH));
        if (tag === 'cellXfs') isCellStyle = true;
        if (tag === 'xf' && isCellStyle)
          this.#context.formats.push(custom.get(id) ?? builtInFormat(Number(id)));
      },
      close: (tag) => {
        if (tag === 'cellXfs') isCellStyle = false;
      },
    });
  }
}
