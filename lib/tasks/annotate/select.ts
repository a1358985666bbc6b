// Decides which drafts become mentions, and which codes they may have.
import { forEachPaced } from '../../io/pace.js';
import type { Prediction } from '../shared/prediction.js';
import type { Draft, Linker, Post } from './types.js';

/** A drug takes the code of a concept of unknown kind only at this resemblance. */
const SAME_DRUG = 0.95;
/** A concept in scope must have this share of the confidence of the best concept of all. */
const MIN_SHARE_IN_SCOPE = 0.5;
/** How many words on each side of a mention are tried, for a longer phrase that is labelled as no concept. */
const WORDS_AROUND = 4;
const AROUND_CHARACTERS = 80;

/** A prediction without the candidates that fail a test. If the first does, there is no answer. */
function keepCandidates(prediction: Prediction, passes: (id: string) => boolean): Prediction {
  const candidates = prediction.candidates.filter(({ concept }) => passes(concept.id));
  if (candidates[0] === prediction.candidates[0]) return { ...prediction, candidates };
  const { preferredTerm: _, ...rest } = prediction;
  const status = candidates.length === 0 || prediction.status === 'no-match' ? 'no-match' : 'unsure';
  if (rest.why) rest.why = { by: 'ruled-out' };
  return { ...rest, status, concept: null, confidence: candidates[0]?.confidence ?? 0, candidates };
}

/** A drug never gets a finding's code, nor a finding a drug's. The name of a drug is one, whatever it was taken for. */
export function withCodesOfItsKind(draft: Draft, { isDrug }: Linker): Draft {
  const { prediction, resemblance } = draft;
  const first = prediction.candidates.at(0)?.concept.id;
  if (draft.kind === 'finding' && !(prediction.concept && isDrug(prediction.concept.id)))
    return { ...draft, prediction: keepCandidates(prediction, (id) => !isDrug(id)) };
  const fits = (id: string) => isDrug(id) ?? (id === first && resemblance >= SAME_DRUG);
  return {
    ...draft,
    kind: 'drug',
    role: null,
    drugs: [],
    severity: null,
    outcome: null,
    prediction: keepCandidates(prediction, fits),
  };
}

function phrasesAround({ clean: { text } }: Post, { parts }: Draft): string[] {
  const [{ start }, { end }] = [parts[0], parts[parts.length - 1]];
  const before =
    text
      .slice(Math.max(0, start - AROUND_CHARACTERS), start)
      .split(/[.!?\n]/)
      .at(-1) ?? '';
  const [after] = text.slice(end, end + AROUND_CHARACTERS).split(/[.!?\n]/);
  const starts = [...before.matchAll(/\S+/g)]
    .slice(-WORDS_AROUND)
    .map(({ index }) => start - before.length + index);
  const ends = [...after.matchAll(/[\p{L}\p{N}']+/gu)]
    .slice(0, WORDS_AROUND)
    .map(({ 0: word, index }) => end + index + word.length);
  return [start, ...starts].flatMap((first) => [end, ...ends].map((last) => text.slice(first, last)));
}

/** The drafts that lie within a phrase which the model was taught is no concept. */
export async function labelledAsNone(post: Post, drafts: Draft[]): Promise<Set<Draft>> {
  const { linker, signal } = post;
  const known: { draft: Draft; phrase: string }[] = [];
  await forEachPaced(
    drafts,
    (draft) => {
      // The model may have been taught that a drug, or "no pain", has no code. They are mentions all the same.
      if (draft.kind === 'drug' || draft.negated || draft.historical) return;
      for (const phrase of phrasesAround(post, draft))
        if (!(draft.known && phrase === draft.phrase) && linker.isKnown(phrase))
          known.push({ draft, phrase });
    },
    signal,
  );
  const lookups = await linker.lookUp(known.map(({ phrase }) => phrase));
  return new Set(
    known.filter((_, index) => lookups[index].prediction.status === 'no-match').map(({ draft }) => draft),
  );
}

/** Each draft with its prediction among the concepts in scope, or `undefined` if it lies outside. */
export async function withinScope(
  drafts: Draft[],
  { lookUpInScope }: Linker,
): Promise<(Draft | undefined)[]> {
  if (!lookUpInScope) return drafts;
  const lookups = await lookUpInScope(drafts.map(({ phrase }) => phrase));
  return drafts.map((draft, index) => {
    const { status, candidates } = draft.prediction;
    const { prediction } = lookups[index];
    const best = candidates.find(({ concept }) => concept.id === prediction.candidates[0]?.concept.id);
    if (!best || status === 'no-match' || best.confidence < MIN_SHARE_IN_SCOPE * candidates[0].confidence)
      return undefined;
    // A narrower choice must not make a doubtful code look sure, though it does settle a name that concepts share.
    const inScope = new Set(prediction.candidates.map(({ concept }) => concept.id));
    return {
      ...draft,
      prediction:
        prediction.status === 'exact'
          ? prediction
          : keepCandidates(draft.prediction, (id) => inScope.has(id)),
    };
  });
}

/** The drafts at these indices, in that order, with their `drugs` renumbered. */
export function keepDrafts(drafts: Draft[], indices: number[]): Draft[] {
  const places = new Map(indices.map((index, place) => [index, place]));
  return indices.map((index) => ({
    ...drafts[index],
    drugs: drafts[index].drugs.flatMap((drug) => places.get(drug) ?? []),
  }));
}
