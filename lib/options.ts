import { inspect } from 'node:util';
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { BertmcnError } from './errors.js';
import type { Progress } from './progress.js';

export const signalSchema = z.instanceof(AbortSignal, { error: 'expected an AbortSignal' });

export function callbackSchema<Event>(): z.ZodType<(event: Event) => void> {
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
  const result = schema.safeParse(options === undefined ? {} : options, { reportInput: true });
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (issue.code === 'unrecognized_keys' && issue.path.length === 0) {
    const [unknown] = issue.keys;
    const nearest = closest(unknown, Object.keys(schema.shape));
    throw new BertmcnError(
      'INVALID_OPTION',
      `${caller}: unknown option '${unknown}'. Did you mean '${nearest}'?`,
    );
  }
  const subject = issue.path.length === 0 ? 'the options' : `option '${issue.path.join('.')}'`;
  const accepted = issue.message.replace(/^(Invalid \w+|Too \w+): /, '').replace(/, received \w+$/, '');
  throw new BertmcnError(
    'INVALID_OPTION',
    `${caller}: ${subject}: ${accepted}, but got ${describe(issue.input)}.`,
  );
}

export function requirePath(caller: string, path: unknown): string {
  if (typeof path === 'string' && path !== '' && !path.includes('\0')) return path;
  throw new BertmcnError('INVALID_OPTION', `${caller}: expected a path, but got ${describe(path)}.`);
}

export function isIterable(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> {
  return (
    typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value)
  );
}
