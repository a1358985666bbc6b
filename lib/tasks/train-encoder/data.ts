import { readExamples } from '../../data/examples.js';
import { BertmcnError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import { loadTerminology } from '../../terminology/load.js';
import { exactNames } from '../../terminology/names.js';
import { bagOfWords } from '../../tokenizer/keys.js';
import { Catalog, resolveKnownPhrases } from '../normalize/index.js';
import { type ConceptTexts, isLearnable } from './batches.js';
import type { TrainEncoderOptions } from './options.js';

/** Reads the terminology and the tables, and groups their texts by concept. */
export async function readConceptTexts(
  options: TrainEncoderOptions,
): Promise<{ catalog: Catalog; concepts: ConceptTexts[] }> {
  const { signal, onProgress } = options;
  const catalog = await Catalog.of(
    await loadTerminology(options.terminology, { signal, onProgress }),
    signal,
  );
  const concepts: ConceptTexts[] = [];
  await forEachPaced(
    catalog.concepts,
    (concept) => {
      // A name that only reorders another's words teaches nothing.
      const bags = new Set<string>();
      const names = exactNames(concept).filter(
        (name) => !bags.has(bagOfWords(name)) && bags.add(bagOfWords(name)),
      );
      concepts.push({ names, examples: [], definitions: [], nearMisses: [] });
    },
    signal,
  );
  const tables = [
    ['examples', options.data],
    ['definitions', options.definitions],
    ['nearMisses', options.nearMisses],
  ] as const;
  for (const [list, source] of tables) {
    const phrases = source
      ? await resolveKnownPhrases(await readExamples(source, { ...options, set: 'label' }), catalog)
      : [];
    for (const { text, concepts: owners } of phrases)
      for (const owner of owners) concepts[owner][list].push(text);
  }
  if (concepts.filter(isLearnable).length >= 2) return { catalog, concepts };
  const cause =
    'Fewer than two concepts have a name and a synonym, a phrase or a definition, so there is nothing to learn.';
  throw new BertmcnError('BAD_DATA', `${cause} Give a terminology with synonyms, or labelled phrases.`);
}
