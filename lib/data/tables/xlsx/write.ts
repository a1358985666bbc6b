import { PassThrough, Readable } from 'node:stream';
import yazl from 'yazl';
import { BertmcnError } from '../../../errors.js';
import { LIMITS } from '../../../limits.js';
import { type Cell, cellText } from '../cell.js';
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
  // Style 1 has the Text format, so that editing a cell turns it into neither a number nor a formula.
  'xl/styles.xml': `<styleSheet xmlns="${MAIN}">
<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border/></borders>
<cellStyleXfs count="1"><xf numFmtId="0"/></cellStyleXfs>
<cellXfs count="2"><xf numFmtId="0" xfId="0"/><xf numFmtId="49" xfId="0" applyNumberFormat="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>`,
};

export const SHEET_START = `${DECLARATION}<worksheet xmlns="${MAIN}"><sheetData>`;
export const SHEET_END = '</sheetData></worksheet>';

function checkLimit(count: number, limit: number, what: string, line: number): void {
  if (count <= limit) return;
  const message = `Row ${line} does not fit: xlsx allows ${limit.toLocaleString('en')} ${what}. Write CSV or JSON Lines instead.`;
  throw new BertmcnError('LIMIT_EXCEEDED', message);
}

/** The letters of a column index: `A` for 0, `AA` for 26. */
function columnLetters(index: number): string {
  return index < 0 ? '' : columnLetters(Math.floor(index / 26) - 1) + String.fromCharCode(65 + (index % 26));
}

/** Serializes one row as sheet XML. `line` counts from 1. */
export function sheetRow(cells: Cell[], line: number): string {
  checkLimit(line, LIMITS.sheetRows, 'rows', line);
  checkLimit(cells.length, LIMITS.columns, 'columns', line);
  const xml = cells.map((cell, column) => {
    const start = `<c r="${columnLetters(column)}${line}"`;
    if (typeof cell === 'boolean') return `${start} t="b"><v>${Number(cell)}</v></c>`;
    if (typeof cell === 'number' && Math.abs(cell) < 1e15) return `${start}><v>${cell}</v></c>`;
    const text = cellText(cell);
    checkLimit(text.length, LIMITS.sheetCellLength, 'characters in a cell', line);
    if (text === '') return '';
    return `${start} s="1" t="inlineStr"><is><t xml:space="preserve">${escapeCell(text)}</t></is></c>`;
  });
  return `<row r="${line}">${xml.join('')}</row>`;
}

/** The bytes of a workbook whose one sheet has this XML. */
export async function* zipWorkbook(sheetXml: AsyncIterable<string>): AsyncIterable<Buffer> {
  const zip = new yazl.ZipFile();
  const output = zip.outputStream.pipe(new PassThrough());
  const sheet = Readable.from(sheetXml, { objectMode: false });
  // yazl never ends its output if an entry's stream fails, so errors are forwarded by hand.
  for (const emitter of [sheet, zip]) emitter.on('error', (error: Error) => output.destroy(error));
  for (const [path, xml] of Object.entries(FIXED_PARTS)) zip.addBuffer(Buffer.from(DECLARATION + xml), path);
  zip.addReadStream(sheet, 'xl/worksheets/sheet1.xml');
  zip.end();
  try {
    yield* output;
  } finally {
    sheet.destroy();
  }
}
