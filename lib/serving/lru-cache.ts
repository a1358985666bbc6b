import { LRUCache } from 'lru-cache';

/** A least-recently-used cache of at most `capacity` entries, keyed by text. */
export class LruCache<Value extends {}> extends LRUCache<string, Value> {
  constructor(capacity: number) {
    // The option `max` would allocate room for every entry up front.
    super({ maxSize: capacity, sizeCalculation: () => 1 });
  }

  /** Stores a copy of the key, because in V8 a substring keeps the whole of its parent string alive. */
  override set(key: string, value: Value): this {
    return super.set(structuredClone(key), value);
  }
}
