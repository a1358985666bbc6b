// These scanners use loops, because a regular expression overflows the stack on a very long string.

/** The index of the quote that closes the one at `opening`, or -1. Backslashes escape, as in JSON and Python. */
export function closingQuote(text: string, opening: number): number {
  const quote = text[opening];
  for (let at = text.indexOf(quote, opening + 1); at >= 0; at = text.indexOf(quote, at + 1)) {
    if (!isEscaped(text, at)) return at;
  }
  return -1;
}

export function isEscaped(text: string, at: number): boolean {
  let before = at;
  while (text[before - 1] === '\\') before--;
  return (at - before) % 2 === 1;
}

/** Visits the brackets, commas and colons outside strings in JSON text, each with the nesting depth after it. */
export function forEachJsonMark(json: string, visit: (mark: string, at: number, depth: number) => void) {
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const mark = json[at];
    if (mark === '{' || mark === '[') visit(mark, at, ++depth);
    else if (mark === '}' || mark === ']') visit(mark, at, --depth);
    else if (mark === ',' || mark === ':') visit(mark, at, depth);
    else if (mark === '"') at = closingQuote(json, at);
    if (at < 0) return;
  }
}
