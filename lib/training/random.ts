import { forEachPaced } from '../io/pace.js';

/** A small seeded generator (SplitMix32), so that a seed gives the same model on every Node version. */
export class Random {
  #state: number;

  /** Each purpose has its own stream, unaffected by the others. Renaming a purpose changes every seeded model. */
  constructor(seed: number, purpose: string) {
    this.#state = seed;
    for (const letter of purpose) this.#state = this.integer() ^ letter.charCodeAt(0);
  }

  /** From 0 to 2^32 - 1. */
  integer(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return (bits ^ (bits >>> 15)) >>> 0;
  }

  /** `true` with this probability. */
  chance(probability: number): boolean {
    return this.integer() < probability * 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor((this.integer() / 2 ** 32) * limit);
  }

  /** The numbers below `count` in a random order. It lets the event loop run, as they may be millions. */
  async permutation(count: number): Promise<Uint32Array<ArrayBuffer>> {
    const order = new Uint32Array(count);
    await forEachPaced(order.keys(), (index) => {
      const other = this.below(index + 1);
      order[index] = order[other];
      order[other] = index;
    });
    return order;
  }

  /** Up to `count` of the items, by default all, in a random order. */
  sample<Item>(items: readonly Item[], count = items.length): Item[] {
    const pool = [...items];
    const size = Math.min(count, pool.length);
    for (let index = 0; index < size; index++) {
      const other = index + this.below(pool.length - index);
      [pool[index], pool[other]] = [pool[other], pool[index]];
    }
    return pool.slice(0, size);
  }
}
