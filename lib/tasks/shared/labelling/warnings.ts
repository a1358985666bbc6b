import { warn } from '../../../io/notices.js';
import { forEachPaced } from '../../../io/pace.js';
import type { ProgressOptions } from '../../../progress.js';

export interface Located {
  source: string;
  line: number;
}

export interface ItemAccessors<Item> {
  /** An item's texts and, last, its answer. This leaves out where the item came from. */
  content(item: Item): unknown[];
  /** The labels or entity types in an item's answer, in their canonical spelling. */
  labelsIn(item: Item): string[];
}

/** Warns of texts that have two answers, and of validation items that cannot be got right. */
export async function warnAboutData<Item extends Located>(
  training: Item[],
  validation: Item[],
  { content, labelsIn }: ItemAccessors<Item>,
  progress: ProgressOptions,
): Promise<void> {
  function warnOf(items: Item[], cause: (first: Item) => string): void {
    if (items.length === 0) return;
    const message = `${items[0].source}:${items[0].line}: ${cause(items[0])}. Items like this one: ${items.length}.`;
    warn(progress, message);
  }
  const answers = new Map<string, string>();
  const known = new Set<string>();
  const disputed: Item[] = [];
  function note(item: Item): void {
    const parts = content(item);
    const [texts, answer] = [parts.slice(0, -1), parts.at(-1)].map((part) => JSON.stringify(part));
    if (!answers.has(texts)) answers.set(texts, answer);
    else if (answers.get(texts) !== answer) disputed.push(item);
    for (const label of labelsIn(item)) known.add(label);
  }
  await forEachPaced(training, note, progress.signal);
  warnOf(disputed, () => 'the same text is labelled otherwise before, and both are learnt');
  const unknownLabel = (item: Item) => labelsIn(item).find((label) => !known.has(label));
  warnOf(
    validation.filter((item) => unknownLabel(item) !== undefined),
    (first) => `no training item has the label '${unknownLabel(first)}', so validation cannot get it right`,
  );
}
