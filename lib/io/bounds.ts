import { BertmcnError } from '../errors.js';
import { LIMITS } from '../limits.js';
import { forEachJsonMark } from './scan.js';

// Checks of size and nesting that several readers share.

/** A `LIMIT_EXCEEDED` error. `where` is a file or `file:line`, and `cause` should end with what to do. */
export function limitError(where: string, cause: string): BertmcnError {
  return new BertmcnError('LIMIT_EXCEEDED', `${where}: ${cause}.`);
}

export function rowTooLong(name: string, line: number): BertmcnError {
  const cause = `the row is longer than ${LIMITS.rowBytes / 2 ** 20} MiB`;
  return limitError(`${name}:${line}`, `${cause}. Check that the file has one row on each line`);
}

export function tooManyColumns(where: string): BertmcnError {
  const cause = `the table has more than ${LIMITS.columns} columns`;
  return limitError(where, `${cause}. Check its delimiter, or keep only the columns that are needed`);
}

export function requireNesting(depth: number, where: string): void {
  if (depth <= LIMITS.nesting) return;
  throw limitError(where, `it is nested more than ${LIMITS.nesting} levels deep. Check where it came from`);
}

/** Guards against decompression bombs: rejects data that is both large and many times its `stored` size. */
export function requireExpansion(
  expanded: number,
  stored: number,
  where: string,
  advice: string,
  most: number = LIMITS.expansion,
): void {
  if (expanded <= Math.max(LIMITS.freeExpansionBytes, most * stored)) return;
  throw limitError(where, `it expands to more than ${most} times its size. ${advice}`);
}

/** Call this before `JSON.parse`, which accepts nesting deep enough to overflow the stack of later code. */
export function requireShallowJson(json: string, where: string): void {
  forEachJsonMark(json, (_mark, _at, depth) => requireNesting(depth, where));
}
