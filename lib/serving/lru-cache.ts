/** Remembers at most `capacity` entries, and forgets those that were not used for longest. */
export class LruCache<Value> {
  // Two generations, as deleting a Map's first key again and again is slow in V8.
  #young = new Map<string, Value>();
  #old = new Map<string, Value>();

  constructor(private readonly capacity: number) {}

  get(key: string): Value | undefined {
    const young = this.#young.get(key);
    if (young !== undefined) return young;
    const old = this.#old.get(key);
    if (old !== undefined) this.set(key, old);
    return old;
  }

  set(key: string, value: Value): void {
    // A copy, since a substring keeps its whole text alive.
    this.#young.set(structuredClone(key), value);
    if (this.#young.size >= this.capacity / 2) [this.#old, this.#young] = [this.#young, new Map()];
  }
}
