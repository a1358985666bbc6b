// A drug's name means nothing to the encoder, and many drugs sound alike. So a drug is recognized by spelling alone.
import { distance } from 'fastest-levenshtein';
import { allNames } from '../../../terminology/names.js';
import { matchKey } from '../../../tokenizer/keys.js';
import type { Catalog } from '../catalog.js';
import { MAX_CONFIDENCE } from '../predict/confidence.js';
import { type DecidedPhrase, type Decision, isAnswer } from '../predict/decide.js';
import { hasDoseOrForm, withoutDose } from './doses.js';

/** A name may have one wrong letter in this many. */
const LETTERS_PER_EDIT = 5;
/** What each wrong letter takes off the confidence. */
const DOUBT_PER_EDIT = 0.1;
/** A cosine of trigrams from here up means the same spelling. */
const SAME_SPELLING = 0.999;

export function isDrug(concept: number | undefined, catalog: Catalog): boolean {
  return catalog.concepts[concept ?? -1]?.types?.includes('drug') === true;
}

/** The phrase without its dose and form, if it may be a drug with one of those. */
export function drugQueryOf({ text, ranked }: DecidedPhrase, catalog: Catalog): string | undefined {
  const bare = withoutDose(text);
  if (!bare || matchKey(bare) === matchKey(text)) return undefined;
  const concepts = [...catalog.named(bare), ...ranked.matches.slice(0, 3)];
  return hasDoseOrForm(text) || concepts.some(({ concept }) => isDrug(concept, catalog)) ? bare : undefined;
}

/** Levenshtein's distance, in which one swap of neighbouring letters counts as a single edit. */
function editsBetween(name: string, typed: string): number {
  const at = [...name].findIndex((letter, index) => letter !== typed[index]);
  const isSwap = at >= 0 && name[at] === typed[at + 1] && name[at + 1] === typed[at];
  return isSwap ? 1 + distance(name.slice(at + 2), typed.slice(at + 2)) : distance(name, typed);
}

/** The candidates that the phrase spells, with the fewest edits first. */
function spelledCandidates({ text, ranked, decision }: DecidedPhrase, catalog: Catalog) {
  if (!decision.byModel)
    return decision.choices
      .filter(({ confidence }) => confidence > 0)
      .map(({ concept }) => ({ concept, edits: 0 }));
  const key = matchKey(text);
  return ranked.matches
    .map(({ concept, features }) => {
      const distances = allNames(catalog.concepts[concept]).map((name) => editsBetween(matchKey(name), key));
      return { concept, edits: features.spelling >= SAME_SPELLING ? 0 : Math.min(...distances) };
    })
    .filter(({ edits }) => edits <= key.length / LETTERS_PER_EDIT)
    .sort((a, b) => a.edits - b.edits);
}

/** The decision for a phrase that is about a drug, or `undefined` for any other. `bare` is it without its dose. */
export function decideDrug(
  phrase: DecidedPhrase,
  bare: DecidedPhrase,
  catalog: Catalog,
): Decision | undefined {
  const { decision, ranked, policy } = phrase;
  const [first] = ranked.matches;
  // One of our own phrases, such as "on the pill", is right as it stands.
  if (first.features.votes > 0 || ranked.background >= SAME_SPELLING) return undefined;
  const withheld: Decision = { ...decision, status: isAnswer(decision.status) ? 'unsure' : decision.status };
  const mayBeDrug = bare.decision.choices.some(({ concept }) => isDrug(concept, catalog));
  const [best, second] = mayBeDrug ? spelledCandidates(bare, catalog) : [];
  // A word that the model knows well is no misspelt drug.
  const isMisread = best && best.edits > 0 && bare.ranked.matches.every(({ features }) => features.oov === 0);
  if (!best || isMisread || !isDrug(best.concept, catalog)) {
    const isUnknownDrug =
      bare !== phrase &&
      !/\s/.test(bare.text) &&
      hasDoseOrForm(phrase.text) &&
      bare.ranked.matches[0]?.features.oov > 0;
    return isUnknownDrug || isDrug(first.concept, catalog) ? withheld : undefined;
  }
  const confidence = (MAX_CONFIDENCE - DOUBT_PER_EDIT * best.edits) / (second?.edits === best.edits ? 2 : 1);
  const others = bare.decision.choices.filter(({ concept }) => concept !== best.concept);
  const chosen = bare.decision.choices.find(({ concept }) => concept === best.concept);
  return {
    status: confidence >= policy.minConfidence && second?.edits !== best.edits ? 'predicted' : 'unsure',
    choices: [
      { ...chosen, concept: best.concept, confidence },
      ...others.map((other) => ({
        ...other,
        confidence: Math.min(confidence, other.confidence * (1 - confidence)),
      })),
    ],
    byModel: true,
  };
}

/** Among the runs of words that `annotate` tries out, only a drug's very name is that drug. */
export function keepNamedDrug({ decision }: DecidedPhrase, catalog: Catalog): Decision {
  return decision.byModel && isDrug(decision.choices[0]?.concept, catalog)
    ? { status: 'no-match', choices: [], byModel: false }
    : decision;
}
