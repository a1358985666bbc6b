import { forEachPaced } from '../../../io/pace.js';
import type { PretrainedEncoder } from '../../../pretrained/types.js';
import { nameKey } from '../../../terminology/medical/lexicon.js';
import { readPhraseGroups } from '../../../terminology/medical/text.js';
import type { Catalog } from '../catalog.js';
import type { LentTexts } from '../lending.js';

/** A vocabulary this large is multilingual. */
const MAX_VOCABULARY = 100_000;
/** Either is enough. A terminology as wide as the UMLS is mostly about other things. */
const MIN_KNOWN = { share: 0.25, count: 1000 };

let commonNames: Promise<Set<string | undefined>> | undefined;

async function readCommonNames(): Promise<Set<string | undefined>> {
  const keys = new Set<string | undefined>();
  await forEachPaced(await readPhraseGroups(), ({ name, terms }) => {
    for (const term of [name, ...terms]) keys.add(nameKey(term) ?? '');
  });
  return keys;
}

/** Whether a model is for health text in English, which is all that the shipped annotator reads. */
export async function suitsAnnotator(
  { concepts }: Catalog,
  { config }: PretrainedEncoder,
  lent?: LentTexts,
): Promise<boolean> {
  if (config.vocabSize > MAX_VOCABULARY) return false;
  const needed = Math.min(MIN_KNOWN.count, MIN_KNOWN.share * concepts.length);
  // Lending has compared the names with all of ours. That takes seconds, so without it the common ones must do.
  if (lent) return lent.namedAlike >= needed;
  commonNames ??= readCommonNames();
  const common = await commonNames;
  let known = 0;
  await forEachPaced(concepts, ({ name }) => (known += Number(known < needed && common.has(nameKey(name)))));
  return known >= needed;
}
