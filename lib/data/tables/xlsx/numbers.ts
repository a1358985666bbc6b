import { format as applyFormat, getFormatInfo, isValidFormat } from 'numfmt';

const DAY_MS = 86_400_000;
/** Days from Excel's usual epoch to 1970, and to the epoch of a workbook that counts from 1904. */
const DAYS_TO = { 1970: 25_569, 1904: 1462 };
const LAST_DAY = 2_958_465;
const EXACT_DIGITS = 15;
/** ICD-9's codes, such as `250.00`, are below this. A larger whole number with decimals is an id in the wrong format. */
const DOTTED_CODES_BELOW = 1000;

export const GENERAL = 'General';
/** Excel's longest number format. */
export const FORMAT_LENGTH = 255;

/** The formats that a workbook refers to by number alone. Excel shows some, such as 14, in the reader's own style. */
export const BUILT_IN_FORMATS = new Map([
  [0, GENERAL],
  [1, '0'],
  [2, '0.00'],
  [3, '#,##0'],
  [4, '#,##0.00'],
  [9, '0%'],
  [10, '0.00%'],
  [11, '0.00E+00'],
  [12, '# ?/?'],
  [13, '# ??/??'],
  [14, 'mm-dd-yy'],
  [15, 'd-mmm-yy'],
  [16, 'd-mmm'],
  [17, 'mmm-yy'],
  [18, 'h:mm AM/PM'],
  [19, 'h:mm:ss AM/PM'],
  [20, 'h:mm'],
  [21, 'h:mm:ss'],
  [22, 'm/d/yy h:mm'],
  [37, '#,##0 ;(#,##0)'],
  [38, '#,##0 ;[Red](#,##0)'],
  [39, '#,##0.00;(#,##0.00)'],
  [40, '#,##0.00;[Red](#,##0.00)'],
  [45, 'mm:ss'],
  [46, '[h]:mm:ss'],
  [47, 'mmss.0'],
  [48, '##0.0E+0'],
  [49, '@'],
]);

export function builtInFormat(id: number): string {
  const isEastAsianDate = (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return BUILT_IN_FORMATS.get(id) ?? (isEastAsianDate ? 'yyyy-mm-dd' : GENERAL);
}

function kindOf(format: string): 'plain' | 'duration' | 'date' | 'time' | 'number' {
  if (format === GENERAL || format === '@') return 'plain';
  const bare = format.replace(/"[^"]*"|[\\_*]./g, '');
  if (/\[(h+|m+|s+)\]/i.test(bare)) return 'duration';
  const symbols = bare.replace(/\[[^\]]*\]/g, '');
  if (/[dy]/i.test(symbols)) return 'date';
  return /[hs]/i.test(symbols) ? 'time' : /^general$/i.test(symbols) ? 'plain' : 'number';
}

/** The value of a cell in a workbook that counts days from 1904, as one that counts from 1900 would store it. */
export function from1904(value: number, format: string): number {
  return kindOf(format) === 'date' ? value + DAYS_TO[1904] : value;
}

function plainText(value: number): string {
  // Excel keeps 15 digits. Exponent notation lets the id checks see that a longer number was rounded.
  if (Math.abs(value) >= 10 ** EXACT_DIGITS) return value.toExponential().toUpperCase();
  return String(Number(value.toPrecision(EXACT_DIGITS)));
}

/** A number as Excel shows it, except that dates and times are in ISO form, which no locale misreads. */
export function numberText(value: number, format: string): string {
  const kind = kindOf(format);
  if (kind === 'plain' || Math.abs(value) >= 10 ** EXACT_DIGITS) return plainText(value);
  if (kind === 'date' || kind === 'time') {
    if (value < 0 || value > LAST_DAY) return plainText(value);
    const seconds = Math.round(((value - DAYS_TO[1970]) * DAY_MS) / 1000);
    const [date, time] = new Date(seconds * 1000).toISOString().split(/[T.]/);
    return kind === 'time' ? time : time === '00:00:00' ? date : `${date} ${time}`;
  }
  const shown = isValidFormat(format) ? applyFormat(format, value, { nbsp: false }).trim() : '';
  return shown || plainText(value);
}

/** A number as an id. Its format may add zeros or a prefix, but may not round its digits or group them. */
export function numberId(value: number, format: string): string {
  const kind = kindOf(format);
  if (kind !== 'number' || !isValidFormat(format)) return numberText(value, format);
  const { type, maxDecimals } = getFormatInfo(format);
  const [plain, shown] = [plainText(value), numberText(value, format)];
  const decimals = plain.split('.')[1]?.length ?? 0;
  const addsFraction = decimals === 0 && maxDecimals > 0 && value >= DOTTED_CODES_BELOW;
  const isCode = type === 'number' && decimals <= maxDecimals && !addsFraction && /^[\w:.-]*\w$/.test(shown);
  return isCode ? shown : plain;
}
