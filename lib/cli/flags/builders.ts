// Builders of flags. No flag has a default: one that is left out stays undefined, so that the library decides.
import { type Command, InvalidArgumentError, Option } from 'commander';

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

/** A flag that may be repeated, with one whole value each time. */
export function repeatable(flag: string, help: string): Option {
  return text(flag, `${help}; may be repeated`).argParser((value, earlier: string[] = []) => [
    ...earlier,
    value,
  ]);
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

/** Adds flags to a command. A flag that would replace an earlier value is refused; lists and pairs add up instead. */
export function addFlags(command: Command, flags: Option[]): void {
  const given = new Map<string, { flag: Option; value: unknown }>();
  for (const flag of flags) {
    const key = flag.attributeName();
    // This listener runs after commander's own, which has parsed and stored the value.
    command.addOption(flag).on(`option:${flag.name()}`, () => {
      const [earlier, value] = [given.get(key), command.getOptionValue(key)];
      given.set(key, { flag, value });
      if (!earlier || earlier.value === value || typeof value === 'object') return;
      const cause =
        earlier.flag === flag ? 'was given twice, with different values' : `contradicts ${earlier.flag.long}`;
      command.error(`error: ${flag.long} ${cause}. Give only one.`);
    });
  }
}
