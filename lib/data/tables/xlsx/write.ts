import { PassThrough, Readable } from 'node:stream';
import yazl from 'yazl';
import { BertmcnError } from '../../../errors.js';
import { LIMITS } from '../../../limits.js';
import { type Cell, cellText, columnLetters } from '../cell.js';
import { type Styles, TEXT_STYLE } from './styles.js';
import { TypedCell } from './typed-cell.js';
import { escapeCell } from './xml.js';

const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `${SCHEMAS}/spreadsheetml/2006/main`;
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const TYPES = 'application/vnd.openxmlformats-officedocument.spreadsheetml';

function relations(targets: Record<string, string>): string {
  const items = Object.entries(targets).map(
    ([type, target], at) =>
      `<Relationship Id="rId${at + 1}" Type="${RELATIONS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${items.join('')}</Relationships>`;
}

const FIXED_PARTS = {
  '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/xl/workbook.xml" ContentType="${TYPES}.sheet.main+xml"/>
<Override PartName="/xl/worksheets/sheet1.xml" ContentType="${TYPES}.worksheet+xml"/>
<Override PartName="/xl/styles.xml" ContentType="${TYPES}.styles+xml"/>
</Types>`,
  '_rels/.rels': relations({ officeDocument: 'xl/workbook.xml' }),
  'xl/workbook.xml': `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}">
<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets>
</workbook>`,
  'xl/_rels/workbook.xml.rels': relations({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' }),
};

/** The columns are wide enough for a date with its time, which Excel would otherwise show as `####`. */
export const SHEET_START = `${DECLARATION}<worksheet xmlns="${MAIN}"><sheetFormatPr defaultColWidth="19" defaultRowHeight="15"/><sheetData>`;
export const SHEET_END = '</sheetData></worksheet>';

function checkLimit(count: number, limit: number, what: string, line: number): void {
  if (count <= limit) return;
  const message = `Row ${line} does not fit: xlsx allows ${limit.toLocaleString('en')} ${what}. Write CSV or JSON Lines instead.`;
  throw new BertmcnError('LIMIT_EXCEEDED', message);
}

/** Serializes one row as sheet XML. `line` counts from 1. */
export function sheetRow(cells: Cell[], line: number, styles: Styles): string {
  checkLimit(line, LIMITS.sheetRows, 'rows', line);
  checkLimit(cells.length, LIMITS.columns, 'columns', line);
  const xml = cells.map((cell, column) => {
    const start = `<c r="${columnLetters(column)}${line}"`;
    const value = cell instanceof TypedCell ? cell.value : cell;
    if (typeof value === 'boolean') return `${start} t="b"><v>${Number(value)}</v></c>`;
    const style = cell instanceof TypedCell ? styles.indexOf(cell.format) : undefined;
    if (style !== undefined) return `${start} s="${style}"><v>${value}</v></c>`;
    if (typeof cell === 'number' && Math.abs(cell) < 1e15) return `${start}><v>${cell}</v></c>`;
    const text = cellText(cell);
    checkLimit(text.length, LIMITS.sheetCellLength, 'characters in a cell', line);
    if (text === '') return '';
    return `${start} s="${TEXT_STYLE}" t="inlineStr"><is><t xml:space="preserve">${escapeCell(text)}</t></is></c>`;
  });
  return `<row r="${line}">${xml.join('')}</row>`;
}

/** The bytes of a workbook whose one sheet has this XML. */
export async function* zipWorkbook(sheetXml: AsyncIterable<string>, styles: Styles): AsyncIterable<Buffer> {
  const zip = new yazl.ZipFile();
  const output = zip.outputStream.pipe(new PassThrough());
  const sheet = Readable.from(sheetXml, { objectMode: false });
  // yazl never ends its output if an entry's stream fails, so errors are forwarded by hand.
  for (const emitter of [sheet, zip]) emitter.on('error', (error: Error) => output.destroy(error));
  for (const [path, xml] of Object.entries(FIXED_PARTS)) zip.addBuffer(Buffer.from(DECLARATION + xml), path);
  zip.addReadStream(sheet, 'xl/worksheets/sheet1.xml');
  // The styles come last, because they are known only once the sheet has been written.
  zip.addReadStreamLazy('xl/styles.xml', (provide) => {
    const xml = `${DECLARATION}<styleSheet xmlns="${MAIN}">${styles.xml()}</styleSheet>`;
    provide(null, Readable.from([xml], { objectMode: false }));
  });
  zip.end();
  try {
    yield* output;
  } finally {
    sheet.destroy();
  }
}
