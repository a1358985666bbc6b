/**
 * An owner of native memory, counted by reference. Whoever creates or `share`s one must dispose of it, and the last
 * disposal frees the memory. A factory holds its parts with `await using`, so that a failure frees them, and gives a
 * `share` of each to the object that it returns.
 */
export abstract class Shared implements AsyncDisposable {
  #owners = 1;

  share(): this {
    this.#owners++;
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (--this.#owners === 0) await this.release();
  }

  protected abstract release(): Promise<void>;
}

export async function disposeAll(...parts: (AsyncDisposable | undefined)[]): Promise<void> {
  await Promise.all(parts.map((part) => part?.[Symbol.asyncDispose]()));
}
