import { BertmcnError } from '../errors.js';
import { LIMITS } from '../limits.js';

/** Limits on what a model's unanswered calls may hold, all together. */
const BACKLOG = {
  calls: LIMITS.waitingCalls,
  texts: LIMITS.waitingTexts,
  characters: LIMITS.waitingCharacters,
};
/** A single call counts as at most this share of a limit, so that one huge call cannot lock the others out. */
export const LARGEST_SHARE = 1 / 4;

type Size = Record<keyof typeof BACKLOG, number>;
const MEASURES = ['calls', 'texts', 'characters'] as const;

/** Counts the characters of a text, a pair or a row. The item has not been validated yet, so it may be anything. */
export function charactersOf(item: unknown): number {
  if (typeof item === 'string') return item.length;
  const { text, first, second }: Record<string, unknown> = Object(item);
  const lengthOf = (part: unknown) => (typeof part === 'string' ? part.length : 0);
  return lengthOf(text) + lengthOf(first) + lengthOf(second);
}

function sizeOf(input: unknown): Size {
  const items = Array.isArray(input) ? input : [input];
  const texts = Math.min(items.length, BACKLOG.texts * LARGEST_SHARE);
  let characters = 0;
  for (let index = 0; index < texts; index++) characters += charactersOf(items[index]);
  return { calls: 1, texts, characters: Math.min(characters, BACKLOG.characters * LARGEST_SHARE) };
}

/** Admission control: bounds the memory held by the calls that a model has accepted and not yet answered. */
export class Backlog {
  readonly #held: Size = { calls: 0, texts: 0, characters: 0 };

  /** Counts a call's input, one item or an array, until the returned function is called. Throws `QUEUE_FULL`. */
  admit(input: unknown): () => void {
    const full = MEASURES.find((measure) => this.#held[measure] >= BACKLOG[measure]);
    if (full) {
      const advice = 'Await some of the calls, or use predictStream.';
      throw new BertmcnError('QUEUE_FULL', `${BACKLOG[full]} ${full} are waiting already. ${advice}`);
    }
    const size = sizeOf(input);
    const count = (sign: number) => {
      for (const measure of MEASURES) this.#held[measure] += sign * size[measure];
    };
    count(1);
    return () => count(-1);
  }
}
