import type { z } from 'zod';
import { forEachPaced } from '../../io/pace.js';
import { parseOptions } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import type { SubmitOptions } from '../../serving/batcher.js';
import { Lifetime } from '../../serving/lifetime.js';
import { streamResults } from '../../serving/stream.js';

/** Describes a public method that takes one item or an array of them. */
export interface Method<Item, Schema extends z.ZodObject> {
  /** The method's name and what it calls an item, for error messages. */
  name: string;
  noun: string;
  schema: Schema;
  /** Returns `item` if it is valid, and otherwise throws an error that starts with `where`. */
  check(item: unknown, where: string): Item;
}

/** What every kind of model has in common. Calls may overlap freely, and `dispose` waits for them. */
export abstract class BaseModel<Info> extends Lifetime {
  readonly info: Readonly<Info>;

  /** Disposing of the model disposes of `resources`. @internal */
  constructor(info: Info, resources: AsyncDisposable) {
    super(resources);
    this.info = Object.freeze(info);
  }

  /** Checks a call's options and input, and gives one result for one item or an array for an array. @internal */
  protected oneOrMany<Item, Schema extends z.ZodObject, Result>(
    { name, noun, schema, check }: Method<Item, Schema>,
    input: unknown,
    options: unknown,
    run: (items: Item[], options: z.output<Schema>) => Promise<Result[]>,
  ): Promise<Result | Result[]> {
    return this.admit(input, async () => {
      const parsed = parseOptions(name, schema, options);
      if (!Array.isArray(input)) return (await run([check(input, `${name}: the ${noun}`)], parsed))[0];
      const items: Item[] = [];
      // The array is copied first, because the caller may change it while the checks yield to the event loop.
      await forEachPaced([...input], (item, index) =>
        items.push(check(item, `${name}: the ${noun} at index ${index}`)),
      );
      return run(items, parsed);
    });
  }

  /** The body of `predictStream`. `run` gets each item, its number from 1, and how to submit it. @internal */
  protected stream<Id, Result>(
    items: unknown,
    pace: { window: number; signal?: AbortSignal },
    run: (item: unknown, number: number, submit: SubmitOptions) => Promise<Result[]>,
  ): AsyncGenerator<Result & { id?: Id }, void> {
    return streamResults<Id, Result>(items, pace, (item, number, abandoned) =>
      this.guard(async () => (await run(item, number, { signal: abandoned, isBulk: true }))[0]),
    );
  }
}

/** Predicts `step` items at a time for `evaluate`, and reports the progress after each step. */
export async function predictInSteps<Item, Result>(
  items: Item[],
  step: number,
  { onProgress }: ProgressOptions,
  predict: (some: Item[]) => Promise<Result[]>,
): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < items.length) {
    results.push(...(await predict(items.slice(results.length, results.length + step))));
    onProgress?.({ type: 'encode', stage: 'evaluate', done: results.length, total: items.length });
  }
  return results;
}
