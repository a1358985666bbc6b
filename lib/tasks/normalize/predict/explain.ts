// Says what decided a prediction.

import { forEachPaced } from '../../../io/pace.js';
import { readLexicon } from '../../../terminology/medical/lexicon.js';
import { allNames } from '../../../terminology/names.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import type { Reason } from '../../shared/prediction.js';
import type { Decision, DecisionContext } from './decide.js';

export type Explainer = (text: string, decision: Decision) => Reason | undefined;

/** The synonyms and lay phrases that we ship, by their fingerprints, which are all that an index has of them. */
async function readShippedTexts(): Promise<Map<number, string>> {
  const { byCode, byName } = await readLexicon();
  const texts = new Map<number, string>();
  await forEachPaced(
    new Set([...byCode.values(), ...byName.values()].flat()),
    ({ name, synonyms, phrases }) => {
      for (const text of [name, ...synonyms, ...phrases]) texts.set(fingerprint(text), text);
    },
  );
  return texts;
}

export async function createExplainer(context: DecisionContext): Promise<Explainer> {
  const { catalog, exact, exampleIds, exampleTexts } = context;
  const shipped = context.hasShippedTexts ? await readShippedTexts() : undefined;
  const exampleOf = (key: number) => {
    const [example, text] = [exampleIds?.get(key), exampleTexts?.get(key)];
    return { ...(example && { example }), ...(text && { text }) };
  };
  const nameOf = (concept: number, key?: number) =>
    allNames(catalog.concepts[concept]).find((name) => fingerprint(name) === key);

  return (text, { status, source, unsupportedLanguage, choices: [first] }) => {
    if (status === 'empty' || unsupportedLanguage) return undefined;
    const own = fingerprint(text);
    if (source === 'override') return { by: 'override', text: exact.overrides.get(own)?.text };
    if (source) {
      // The `medical` model settles its shared names with corrections, which no example stands behind.
      const name = first?.name ?? (status === 'exact' && !exampleIds?.has(own) && nameOf(first.concept, own));
      return name ? { by: 'name', text: name } : { by: 'correction', ...exampleOf(own) };
    }
    if (status === 'no-match') return { by: 'no-concept' };
    const name = first.name ?? nameOf(first.concept, first.key);
    if (name) return { by: 'nearest-name', text: name };
    if (first.key === undefined) return { by: 'classifier' };
    const ours = !exampleIds?.has(first.key) && shipped?.get(first.key);
    return ours ? { by: 'nearest-phrase', text: ours } : { by: 'nearest-example', ...exampleOf(first.key) };
  };
}
