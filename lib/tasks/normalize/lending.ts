// Lends our synonyms, lay phrases and near misses to the concepts of a user's terminology that are also ours.
import { forEachPaced } from '../../io/pace.js';
import type { ProgressOptions } from '../../progress.js';
import { nameKey } from '../../terminology/medical/lexicon.js';
import { matchConcepts } from '../../terminology/medical/matches.js';
import { allNames } from '../../terminology/names.js';
import { bagOfWords, fingerprint } from '../../tokenizer/keys.js';
import type { Catalog } from './catalog.js';
import type { Phrase } from './phrases.js';
import type { ModelState } from './state.js';

export interface LentTexts {
  /** By concept. They are indexed like related names: they help to find it, and are never exact answers. */
  texts: Map<number, string[]>;
  /** Texts that resemble those concepts and mean none of them. */
  nearMisses: string[];
  /** How many concepts have one of our names, and so are in English. */
  namedAlike: number;
}

interface LendingOptions extends ProgressOptions {
  /** The ids of the concepts that get nothing. */
  except: string[];
  /** Whether the user has labelled the phrase with this fingerprint. Their label wins, so ours is not lent. */
  isLabelled(key: number): boolean;
}

export async function lendTexts(
  catalog: Catalog,
  { except, isLabelled, signal }: LendingOptions,
): Promise<LentTexts> {
  const excepted = new Set(except.map((id) => catalog.indexOf(id)));
  const isFree = (text: string) => !isLabelled(fingerprint(text)) && catalog.named(text).length === 0;
  const texts = new Map<number, string[]>();
  const nearMisses = new Set<string>();
  let namedAlike = 0;
  await forEachPaced(
    await matchConcepts(catalog.terminology, signal),
    ({ index, entry, by }) => {
      const key = nameKey(catalog.concepts[index].name);
      if (by === 'synonym' || [entry.name, ...entry.synonyms].some((name) => nameKey(name) === key))
        namedAlike++;
      if (excepted.has(index)) return;
      const known = new Set(allNames(catalog.concepts[index]).map(bagOfWords));
      const isNew = (text: string) => !known.has(bagOfWords(text)) && known.add(bagOfWords(text));
      texts.set(index, [entry.name, ...entry.synonyms, ...entry.phrases].filter(isFree).filter(isNew));
      for (const text of entry.nearMisses.filter(isFree)) nearMisses.add(text);
    },
    signal,
  );
  return { texts, nearMisses: [...nearMisses], namedAlike };
}

/** What the model's concepts are lent in a new index, if it was trained with lending. Most of it is encoded already. */
export async function lendAgain(
  { index, training }: ModelState,
  catalog: Catalog,
  phrases: Phrase[],
  signal?: AbortSignal,
): Promise<LentTexts | undefined> {
  if (training.lend !== true) return undefined;
  const corrected = new Set(phrases.map(({ key }) => key));
  const except: string[] = JSON.parse(String(training.lendExcept ?? '[]'));
  return lendTexts(catalog, {
    except,
    isLabelled: (key) => index.hasSeen(key) || corrected.has(key),
    signal,
  });
}

export function describeLending({ texts }: LentTexts, { concepts }: Catalog): string {
  const count = [...texts.values()].reduce((sum, { length }) => sum + length, 0);
  return `${texts.size} of ${concepts.length} concepts match a medical concept that bertmcn knows, and get ${count} synonyms and lay phrases.`;
}
