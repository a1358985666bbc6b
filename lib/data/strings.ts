/** V8 copies substrings shorter than this, and makes longer ones point into their source. */
const SHORTEST_SLICE = 13;

/** Copies a substring, so that it no longer keeps alive the whole chunk of the file that it was cut from. */
export function detach(text: string): string {
  return text.length < SHORTEST_SLICE ? text : JSON.parse(JSON.stringify(text));
}

/** Shortens a value for use in a message. */
export function truncate(text: string, maxLength = 80): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}

/** Joins the first `count` values with commas, for use in a message. */
export function listFirst(values: Iterable<string>, count: number): string {
  const shown: string[] = [];
  for (const value of values) {
    if (shown.length === count) return `${shown.join(', ')}, ...`;
    shown.push(truncate(value, 300));
  }
  return shown.join(', ');
}
