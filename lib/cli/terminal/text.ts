/** The characters that a terminal would act on rather than show, apart from tabs and line feeds. */
const CONTROLS = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;
const ASCII = /^[ -~]*$/;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;
const DOUBLE_WIDTH =
  /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60\uffe0-\uffe6]/u;

/** Escapes control characters as JSON does, so that JSON output keeps its meaning. */
export function escapeControls(text: string): string {
  return text.replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Makes untrusted text safe to show on one line of a terminal. */
export function printable(text: string): string {
  return escapeControls(text.replace(/\s+/g, ' ').trim());
}

/** The terminal columns that printable text takes. */
export function widthOf(text: string): number {
  if (ASCII.test(text)) return text.length;
  let width = 0;
  for (const character of text) {
    if (!ZERO_WIDTH.test(character)) width += DOUBLE_WIDTH.test(character) ? 2 : 1;
  }
  return width;
}

/** Makes text printable, and truncates it to `width` columns. */
export function excerpt(text: string, width = 40): string {
  const whole = printable(text);
  if (widthOf(whole) <= width) return whole;
  let start = '';
  for (const character of whole) {
    if (widthOf(start + character) >= width) break;
    start += character;
  }
  return `${start}…`;
}

/** Lays out printable cells in columns. The columns whose indices are in `right` are right-aligned. */
export function align(rows: string[][], right: number[] = []): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  const pad = (cell: string, column: number) => {
    const gap = ' '.repeat(widths[column] - widthOf(cell));
    return right.includes(column) ? gap + cell : cell + gap;
  };
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

export function percent(fraction: number | null): string {
  return fraction === null ? '-' : `${(100 * fraction).toFixed(1)}%`;
}

export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

const MAX_LISTED = 10;

/** A heading and the first few of its items, or nothing where there are none. */
export function section<Item>(
  heading: string,
  items: Item[],
  cellsOf = (item: Item) => [String(item)],
): string[] {
  if (items.length === 0) return [];
  const lines = align(items.slice(0, MAX_LISTED).map((item) => cellsOf(item).map(printable)));
  if (items.length > MAX_LISTED) {
    lines.push(`and ${grouped(items.length - MAX_LISTED)} more; --json lists them all`);
  }
  return ['', `${heading} (${grouped(items.length)}):`, ...lines.map((line) => `  ${line}`)];
}
