import { inspect } from 'node:util';
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { BertmcnError, invalidCall, invalidOption, messageOf } from './errors.js';
import type { Progress } from './progress.js';

export const signalSchema = z.instanceof(AbortSignal, { error: 'expected an AbortSignal' });

function callbackSchema<Event>(): z.ZodType<(event: Event) => void> {
  return z.custom<(event: Event) => void>((value) => typeof value === 'function', 'expected a function');
}

export const progressOptionsShape = {
  signal: signalSchema.optional(),
  onProgress: callbackSchema<Progress>().optional(),
};

/** A short rendering of a value that arrived, for error messages. */
export function describe(value: unknown): string {
  return inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 60, breakLength: Infinity });
}

/**
 * Checks the options of the public function `caller` against a strict schema.
 * An unknown option is an error that names the nearest known one.
 */
export function parseOptions<Schema extends z.ZodObject>(
  caller: string,
  schema: Schema,
  options: unknown,
): z.output<Schema> {
  const given = options === undefined ? {} : options;
  // `reportInput` makes zod several times slower, so it is asked for only after a failure.
  const quick = schema.safeParse(given);
  const result = quick.success ? quick : schema.safeParse(given, { reportInput: true });
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (issue.code === 'unrecognized_keys' && issue.path.length === 0) {
    const [unknown] = issue.keys;
    const nearest = closest(unknown, Object.keys(schema.shape));
    throw invalidCall(caller, `unknown option '${unknown}'. Did you mean '${nearest}'?`, unknown);
  }
  const accepted = issue.message.replace(/^(Invalid \w+|Too \w+): /, '').replace(/, received \w+$/, '');
  const cause = `${accepted}, but got ${describe(issue.input)}.`;
  if (issue.path.length === 0) throw invalidCall(caller, `the options: ${cause}`);
  throw invalidOption(caller, issue.path.join('.'), cause);
}

/** Checks options that were read from a file. An error names the file, and the CLI does not show them as flags. */
export function parseFileOptions<Schema extends z.ZodObject>(file: string, schema: Schema, options: unknown) {
  try {
    return parseOptions(file, schema, options);
  } catch (error) {
    throw new BertmcnError('INVALID_OPTION', messageOf(error));
  }
}

/** Checks a path that is an argument of `caller`, or else its option `name`. */
export function requirePath(caller: string, path: unknown, name?: string): string {
  if (typeof path === 'string' && path !== '' && !path.includes('\0')) return path;
  const cause = `expected a path, but got ${describe(path)}.`;
  throw name === undefined ? invalidCall(caller, cause) : invalidOption(caller, name, cause);
}

export function isIterable(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> {
  return (
    typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value)
  );
}

/** A copy of options that are parsed only after an `await`, by when the caller may have changed them for another call. */
export function snapshot<Options>(options: Options): Options {
  return options && Object.getPrototypeOf(options) === Object.prototype ? { ...options } : options;
}
