/** Numbers words, or characters, in the order in which they first come. */
export class IdMap {
  readonly #ids = new Map<string, number>();

  get size(): number {
    return this.#ids.size;
  }

  get words(): string[] {
    return [...this.#ids.keys()];
  }

  add(word: string): number {
    if (!this.#ids.has(word)) this.#ids.set(word, this.#ids.size);
    return this.#ids.get(word) ?? 0;
  }

  idOf(word: string): number | undefined {
    return this.#ids.get(word);
  }
}
