import { forEachPaced } from '../../io/pace.js';
import type { ProgressOptions } from '../../progress.js';

export interface Located {
  source: string;
  line: number;
}

export interface Contents<Item> {
  /** An item without where it came from: its texts, and last its answer. */
  content(item: Item): unknown[];
  /** The labels or types in its answer, each spelt in one way. */
  kindsIn(item: Item): string[];
}

/** Warns of texts that have two answers, and of validation items that cannot be got right. */
export async function warnOfOddities<Item extends Located>(
  learnt: Item[],
  checks: Item[],
  { content, kindsIn }: Contents<Item>,
  { signal, onProgress }: ProgressOptions,
): Promise<void> {
  function warn(items: Item[], cause: (first: Item) => string): void {
    if (items.length === 0) return;
    const message = `${items[0].source}:${items[0].line}: ${cause(items[0])}. Items like this one: ${items.length}.`;
    onProgress?.({ type: 'notice', level: 'warning', message });
  }
  const answers = new Map<string, string>();
  const known = new Set<string>();
  const disputed: Item[] = [];
  function note(item: Item): void {
    const parts = content(item);
    const [texts, answer] = [parts.slice(0, -1), parts.at(-1)].map((part) => JSON.stringify(part));
    if (!answers.has(texts)) answers.set(texts, answer);
    else if (answers.get(texts) !== answer) disputed.push(item);
    for (const kind of kindsIn(item)) known.add(kind);
  }
  await forEachPaced(learnt, note, signal);
  warn(disputed, () => 'the same text is labelled otherwise before, and both are learnt');
  const strangeIn = (item: Item) => kindsIn(item).find((kind) => !known.has(kind));
  warn(
    checks.filter((item) => strangeIn(item) !== undefined),
    (first) => `no training item has the label '${strangeIn(first)}', so validation cannot get it right`,
  );
}
