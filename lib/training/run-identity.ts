import { createHash } from 'node:crypto';
import { z } from 'zod';
import { type Message, msg, quotedOption } from '../errors.js';
import { forEachPaced } from '../io/pace.js';
import { identifyEncoder } from '../pretrained/identity.js';
import type { PretrainedEncoder } from '../pretrained/types.js';
import type { ProgressOptions } from '../progress.js';

/** Everything that decides a run's result. A checkpoint is resumed only by a run with the same identity. */
export const identitySchema = z.object({
  task: z.string(),
  /** The inputs' hashes. Messages name an input by its key, so `validationData` becomes "the validation data". */
  inputs: z.record(z.string(), z.string().optional()),
  options: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).optional()),
});

export type RunIdentity = z.output<typeof identitySchema>;

export async function hashItems<Item>(
  items: Iterable<Item>,
  content: (item: Item) => unknown = (item) => item,
  signal?: AbortSignal,
): Promise<string> {
  const hash = createHash('sha256');
  await forEachPaced(items, (item) => hash.update(JSON.stringify(content(item))), signal);
  return hash.digest('hex');
}

/** Adds the encoder that the run starts from, as it was opened. */
export async function withEncoder(
  { task, inputs, options }: RunIdentity,
  { name, revision, tokenizer, tokenTable, config }: PretrainedEncoder,
  { signal }: ProgressOptions,
): Promise<RunIdentity> {
  const encoder = revision ? `${name}@${revision}` : await identifyEncoder(name, { signal });
  return {
    task,
    inputs: { ...inputs, encoder, tokenTable: tokenTable && (await hashItems([tokenTable.toText()])) },
    options: { ...options, casing: tokenizer.casing, semanticTypes: config.semanticTypes > 0 },
  };
}

/** The differences between two runs, in words. */
export function changesBetween(before: RunIdentity, now: RunIdentity): Message[] {
  if (before.task !== now.task) return [`the task was ${before.task} and is now ${now.task}`];
  const differing = (part: 'inputs' | 'options') =>
    Object.keys({ ...now[part], ...before[part] }).filter((name) => before[part][name] !== now[part][name]);
  const shown = ({ options }: RunIdentity, name: string) => String(options[name] ?? 'not given');
  return [
    ...differing('inputs').map((name) => `the ${name.replace(/[A-Z]/g, ' $&').toLowerCase()} has changed`),
    ...differing('options').map(
      (name) =>
        msg`${quotedOption(name, 'option ')} was ${shown(before, name)} and is now ${shown(now, name)}`,
    ),
  ];
}
