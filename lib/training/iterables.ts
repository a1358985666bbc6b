import { ReadExamples } from '../data/examples.js';
import { BertmcnError, messageOf } from '../errors.js';
import { isIterable } from '../options.js';
import { Terminology } from '../terminology/terminology.js';

/** The options that training reads items from. Only `overrides` may have none. */
const SOURCES = [
  'data',
  'validation',
  'corpus',
  'phrases',
  'terminology',
  'overrides',
  'definitions',
  'nearMisses',
] as const;

export type Sources = Partial<Record<(typeof SOURCES)[number], unknown>>;

const READ_ONCE = 'A generator or a stream can be read only once';

async function* watched(name: string, items: Iterable<unknown> | AsyncIterable<unknown>) {
  let count = 0;
  try {
    // Only the iterable's own errors are caught here: a consumer that throws merely closes this generator.
    for await (const item of items) {
      count++;
      yield item;
    }
  } catch (error) {
    if (error instanceof BertmcnError) throw error;
    const cause = `The iterable given as '${name}' failed at item ${count + 1} (${messageOf(error)})`;
    throw new BertmcnError('BAD_DATA', `${cause}. Nothing was trained. Mend it, and run again.`, {
      cause: error,
    });
  }
  if (count > 0 || name === 'overrides') return;
  const cause = `The iterable given as '${name}' has no items`;
  throw new BertmcnError('BAD_DATA', `${cause}. ${READ_ONCE}: if it was read before, make a new one.`);
}

/** Wraps the options' iterables, so that one that throws, is used up or is given twice fails with its option's name. */
export function watchIterables<Options extends Sources>(options: Options): Options {
  const all: Sources = { ...options };
  const seen = new Map<unknown, string>();
  for (const name of SOURCES) {
    const items = options[name];
    const isOurs = items instanceof ReadExamples || items instanceof Terminology;
    if (!isIterable(items) || Array.isArray(items) || isOurs) continue;
    if (seen.has(items)) {
      const cause = `'${seen.get(items)}' and '${name}' are the same iterable`;
      throw new BertmcnError('BAD_DATA', `${cause}. Give each its own items, or leave '${name}' out.`);
    }
    seen.set(items, name);
    all[name] = watched(name, items);
  }
  return all as Options;
}
