import { warn } from '../../../io/notices.js';
import { forEachPaced } from '../../../io/pace.js';
import type { ProgressOptions } from '../../../progress.js';
import { exactNames } from '../../../terminology/names.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import type { Catalog } from '../catalog.js';
import { labelsOf, type Phrase } from '../phrases.js';
import { checkNameAgainstVotes } from '../predict/exact.js';
import type { ModelState } from '../state.js';
import type { CarriedRows } from './rows.js';

/** How many examples each label has, by the examples' fingerprints. */
async function countVotes(
  { copies }: CarriedRows,
  phrases: Phrase[],
): Promise<Map<number, Map<number, number>>> {
  const votes = new Map<number, Map<number, number>>();
  const add = (key: number, label: number, count: number) => {
    const tally = votes.get(key) ?? new Map<number, number>();
    votes.set(key, tally.set(label, (tally.get(label) ?? 0) + count));
  };
  await forEachPaced(copies, ([label, rows]) => {
    for (const { key, count } of rows) if (count > 0) add(key, label, count);
  });
  await forEachPaced(phrases, (phrase) => {
    for (const label of labelsOf(phrase)) add(phrase.key, label, 1);
  });
  return votes;
}

function ownersOf(name: string, catalog: Catalog): string {
  return JSON.stringify(
    catalog
      .named(name)
      .map(({ concept }) => catalog.concepts[concept].id)
      .sort(),
  );
}

/**
 * The names that the examples contest after an update. Training saw the examples' text and the index has only their
 * fingerprints, so the earlier verdict stands wherever neither the name's owners nor its examples have changed.
 */
export async function nextContested(
  { kind, index, exact, catalog: before }: ModelState,
  catalog: Catalog,
  { carried, phrases }: { carried: CarriedRows; phrases: Phrase[] },
  progress: ProgressOptions,
): Promise<Set<number>> {
  const votesByKey = await countVotes(carried, phrases);
  const contested = new Set<number>();
  const overruled = new Map<number, string>();
  const check = (name: string) => {
    const key = fingerprint(name);
    const votes = votesByKey.get(key);
    // A classifier knows which phrases it was trained on, but not their labels.
    if (!votes && (kind.indexesTexts || !index.hasSeen(key))) return;
    if (!carried.relabelled.has(key) && ownersOf(name, before) === ownersOf(name, catalog)) {
      if (exact.contested.has(key)) contested.add(key);
      return;
    }
    const verdict = votes
      ? checkNameAgainstVotes(catalog.named(name), votes)
      : { isContested: true, isDenied: true };
    if (verdict.isContested) contested.add(key);
    const isSettled = exact.overrides.has(key) || exact.corrections.has(key) || carried.relabelled.has(key);
    if (verdict.isDenied && !isSettled) overruled.set(key, name);
  };
  await forEachPaced(catalog.concepts, (concept) => exactNames(concept).forEach(check), progress.signal);

  if (overruled.size > 0) {
    const [first] = overruled.values();
    const count = overruled.size === 1 ? '1 name is' : `${overruled.size} names are`;
    const label = kind.indexesTexts ? 'as something else' : 'perhaps as another concept';
    warn(
      progress,
      `${count} among the examples, ${label}, such as '${first}'. There the model decides, not the name, unless a corrected example or an override settles it.`,
    );
  }
  return contested;
}
