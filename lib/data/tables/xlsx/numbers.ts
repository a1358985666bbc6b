const DAY_MS = 86_400_000;
/** Days from each of Excel's two epochs to 1970. */
const DAYS_TO_1970 = { from1900: 25_569, from1904: 24_107 };
const LAST_DAY = 2_958_465;
const EXACT_DIGITS = 15;

/** A format code that stands in for a built-in number format. Only dates and times need to be told apart. */
export function builtInFormat(id: number): string {
  if ((id >= 14 && id <= 17) || id === 22 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58))
    return 'yyyy-mm-dd';
  if ((id >= 18 && id <= 21) || id === 45 || id === 47) return 'hh:mm:ss';
  return 'General';
}

/** A numeric cell as text: dates in ISO form, and the zeros that a format such as `00000` adds. */
export function numberText(stored: string, format: string, from1904: boolean): string {
  const value = Number(stored);
  if (stored === '' || !Number.isFinite(value)) return stored;
  // Excel keeps 15 digits. Exponent notation lets the id checks see that a longer number was rounded.
  if (Math.abs(value) >= 10 ** EXACT_DIGITS) return value.toExponential().toUpperCase();

  const symbols = format.replace(/"[^"]*"|\[[^\]]*\]|[\\_*]./g, '');
  const isDate = /[dy]/i.test(symbols);
  const isTime = /[hs]/i.test(symbols) && value < 1;
  if ((isDate || isTime) && value >= 0 && value <= LAST_DAY) {
    const days = value - DAYS_TO_1970[from1904 ? 'from1904' : 'from1900'];
    const [date, time] = new Date(Math.round((days * DAY_MS) / 1000) * 1000).toISOString().split(/[T.]/);
    return !isDate ? time : time === '00:00:00' ? date : `${date} ${time}`;
  }
  const text = String(Number(value.toPrecision(EXACT_DIGITS)));
  return /^0+$/.test(format) && /^\d+$/.test(text) ? text.padStart(format.length, '0') : text;
}
