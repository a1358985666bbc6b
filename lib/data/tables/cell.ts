import { TypedCell } from './xlsx/typed-cell.js';

/** A value to write. An object other than a `TypedCell` is written as JSON. */
export type Cell = string | number | boolean | null | object;

/** A row to write. `json`, if given, is its line in JSON Lines. */
export interface OutputRow {
  cells: Cell[];
  json?: string;
}

export function cellText(cell: Cell): string {
  if (cell instanceof TypedCell) return cell.text;
  return cell === null ? '' : typeof cell === 'object' ? JSON.stringify(cell) : String(cell);
}

/** Makes `names` differ from each other and from `existing`, in any case, by adding `_2`, `_3`. */
export function distinctNames(names: string[], existing: Iterable<string> = []): string[] {
  const key = (name: string) => name.trim().toLowerCase();
  const taken = new Set(Array.from(existing, key));
  const counts = new Map<string, number>();
  return names.map((name) => {
    let free = name;
    let count = counts.get(name) ?? 1;
    while (taken.has(key(free))) free = `${name}_${++count}`;
    counts.set(name, count);
    taken.add(key(free));
    return free;
  });
}

/** The letters of a column index: `A` for 0, `AA` for 26. */
export function columnLetters(index: number): string {
  return index < 0 ? '' : columnLetters(Math.floor(index / 26) - 1) + String.fromCharCode(65 + (index % 26));
}
