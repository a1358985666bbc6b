// Builders of flags. No flag has a default: one that is left out stays undefined, so that the library decides.
import { InvalidArgumentError, Option } from 'commander';

export function toNumber(value: string): number {
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(value)) return Number(value);
  throw new InvalidArgumentError('Expected a number.');
}

export function text(flag: string, help: string): Option {
  return new Option(flag, help);
}

export function number(flag: string, help: string): Option {
  return text(flag, help).argParser(toNumber);
}

/** Splits a value at its commas. A comma that belongs to an item is written `\,`. */
export function splitList(value: string): string[] {
  return value.split(/(?<!\\),/).map((item) => item.replaceAll('\\,', ',').trim());
}

/** A comma-separated list that may be repeated. It is not variadic, which would swallow the arguments after it. */
export function list(flag: string, help: string): Option {
  return text(flag, help).argParser((value, earlier: string[] = []) => [...earlier, ...splitList(value)]);
}

/** A boolean flag and its opposite. The help hides the opposite unless `oppositeHelp` is given. */
export function toggle(flag: string, help: string, oppositeHelp?: string): Option[] {
  const isNegative = flag.startsWith('--no-');
  const opposite = new Option(flag.replace(/^--(no-)?/, isNegative ? '--' : '--no-'), oppositeHelp);
  const pair = [text(flag, help), opposite.hideHelp(!oppositeHelp)];
  // Commander makes `true` the default of a negative flag that comes first.
  return isNegative ? pair.reverse() : pair;
}

export function group(heading: string, ...options: (Option | Option[])[]): Option[] {
  return options.flat().map((option) => option.helpGroup(`${heading}:`));
}
