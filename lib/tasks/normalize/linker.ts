// What `annotate` needs of a model of concepts.
import { invalidOption } from '../../errors.js';
import type { TerminologyConcept } from '../../terminology/types.js';
import { fingerprint } from '../../tokenizer/keys.js';
import { type AnnotateOptions, type Linker, readWatchlist } from '../annotate/index.js';
import type { Prediction, Scope } from '../shared/prediction.js';
import { publicModelId } from '../shared/store.js';
import type { Catalog } from './catalog.js';
import { findExact } from './predict/exact.js';
import type { ModelState } from './state.js';

/** Predicts phrases, each with the cosine to its nearest name or example. */
export type SpanPredictor = (phrases: string[]) => Promise<{ prediction: Prediction; resemblance: number }[]>;

interface ModelAccess {
  predictor(scope: Scope, isSpan: boolean): Promise<SpanPredictor>;
  embed(texts: string[]): Promise<Float32Array[]>;
}

/** The types that drugs have in our terminology and OMOP's, in SNOMED CT, and in the UMLS. */
const DRUG_TYPE =
  /^(drug|ingredient|substance|(medicinal )?product( form)?|clinical drug|T1(09|2[1579]|95)|T200)$/i;

const hasDrugType = ({ types = [] }: TerminologyConcept) => types.some((type) => DRUG_TYPE.test(type));
const drugsByCatalog = new WeakMap<Catalog, boolean>();

async function watchedConcepts(catalog: Catalog, watch?: string[]): Promise<Uint8Array | undefined> {
  const isKnown = (id: string) =>
    catalog.indexOf(id) !== undefined || catalog.terminology.subtree([id]).size > 0;
  const unknown = watch?.find((id) => !isKnown(id));
  if (unknown !== undefined) throw invalidOption('annotate', 'watch', `'${unknown}' is not a live concept.`);
  const subtree = watch ?? (await readWatchlist()).filter((id) => catalog.indexOf(id) !== undefined);
  return subtree.length > 0 ? catalog.allowed({ subtree }) : undefined;
}

export async function linkerOf(
  state: ModelState,
  model: ModelAccess,
  { types, subtree, watch }: AnnotateOptions,
): Promise<Linker> {
  const { kind, catalog, exact, index } = state;
  function isKnown(phrase: string): boolean {
    const key = fingerprint(phrase);
    return (
      index.hasSeen(key) ||
      findExact(phrase, key, exact, catalog, true) !== undefined ||
      exact.contested.has(key)
    );
  }
  async function lookUpWith(scope: Scope, isSpan = false): Promise<Linker['lookUp']> {
    const predict = await model.predictor(scope, isSpan);
    return async (phrases) =>
      (await predict(phrases)).map(({ prediction, resemblance }, at) => {
        const known = prediction.status !== 'no-match' && isKnown(phrases[at]);
        return { prediction, known, resemblance: known ? 1 : resemblance };
      });
  }
  const hasDrugs = drugsByCatalog.get(catalog) ?? catalog.concepts.some(hasDrugType);
  drugsByCatalog.set(catalog, hasDrugs);
  const watched = await watchedConcepts(catalog, watch);
  return {
    findsParaphrases: kind.indexesTexts,
    lookUp: await lookUpWith({}),
    tryOut: await lookUpWith({}, true),
    ...((types || subtree) && { lookUpInScope: await lookUpWith({ types, subtree }) }),
    isKnown,
    isOverridden: (phrase) =>
      [exact.overrides, exact.corrections].some((table) => table.has(fingerprint(phrase))),
    async compare(text, phrases) {
      const [vector, ...others] = await model.embed([text, ...phrases]);
      return others.map((other) => other.reduce((sum, value, at) => sum + value * vector[at], 0));
    },
    knowsWord: (word) => index.knowsWord(word),
    modelId: publicModelId(state),
    hasDrugs,
    isDrug: (id) => (hasDrugs ? hasDrugType(catalog.concepts[catalog.indexOf(id) ?? 0]) : undefined),
    isWatched: (id) => watched?.[catalog.indexOf(id) ?? -1] === 1,
  };
}
