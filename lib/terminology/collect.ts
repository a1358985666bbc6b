import { truncate } from '../data/strings.js';

/** V8 copies substrings shorter than this, and makes longer ones point into their source. */
const SHORTEST_SLICE = 13;

/** A copy that does not keep alive the whole chunk of a file that `text` was cut from. */
export function detach(text: string): string {
  return text.length < SHORTEST_SLICE ? text : JSON.parse(JSON.stringify(text));
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** The first few values, for a message. */
export function sample(values: Iterable<string>, most: number): string {
  const shown: string[] = [];
  for (const value of values) {
    if (shown.length === most) return `${shown.join(', ')}, ...`;
    shown.push(truncate(value, 300));
  }
  return shown.join(', ');
}
