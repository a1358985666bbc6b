// Helpers for the values that commander has parsed, which are keyed by the library's option names.
import { BertmcnError } from '../../errors.js';

/** The flag of an option: `--batch-size` for `batchSize`. */
export function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** A wrong command line, which exits with status 2. */
export function usageError(message: string): BertmcnError {
  return new BertmcnError('INVALID_OPTION', message);
}

/** Throws for the first of the given flags that is not `allowed`. `cause` follows the flag's name in the message. */
export function refuseFlags(flags: object, cause: string, allowed: readonly string[] = []): void {
  const stray = Object.keys(flags).find((name) => !allowed.includes(name));
  if (stray) throw usageError(`${flagOf(stray)} ${cause}`);
}

/** Splits a command's flags into those in `names` and the rest. */
export function split<Flags extends object, Name extends keyof Flags>(
  flags: Flags,
  names: readonly Name[],
): [Pick<Flags, Name>, Omit<Flags, Name>] {
  const [taken, rest]: Record<string, unknown>[] = [{}, {}];
  for (const [name, value] of Object.entries(flags)) {
    (names.includes(name as Name) ? taken : rest)[name] = value;
  }
  return [taken as Pick<Flags, Name>, rest as Omit<Flags, Name>];
}
