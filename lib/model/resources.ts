import type { Addon, Handle } from './addon.js';

/** Native handles with one end: `await using` releases them, unless `keep` has passed them on. */
export class Resources {
  #handles: Handle<string>[] = [];

  constructor(readonly addon: Addon) {}

  hold<Held extends Handle<string>>(handle: Held): Held {
    this.#handles.push(handle);
    return handle;
  }

  /** Moves the handles to a new owner, once the object that they make up is complete. */
  keep(): Resources {
    const owner = new Resources(this.addon);
    [owner.#handles, this.#handles] = [this.#handles, []];
    return owner;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#handles.splice(0).map((handle) => this.addon.release(handle)));
  }
}

/** An object that several owners use, such as the encoder of a model and of its updates. The last one ends it. */
export abstract class Shared {
  #owners = 1;

  constructor(protected readonly resources: Resources) {}

  share(): this {
    this.#owners++;
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (--this.#owners === 0) await this.resources[Symbol.asyncDispose]();
  }
}
