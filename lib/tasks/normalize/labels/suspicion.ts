// How strongly a ranking speaks against a label. docs/results/labelling.md says what the numbers were chosen on.

import type { Example } from '../../../data/examples.js';
import { throwIfAborted } from '../../../errors.js';
import { LIMITS } from '../../../limits.js';
import type { Catalog } from '../catalog.js';
import { type IdentifiedPhrase, labelsOf, NO_CONCEPT, type Phrase } from '../phrases.js';
import type { RankedCandidates } from '../predict/confidence.js';
import { type Ranker, rank } from '../predict/ranker.js';
import type { ModelState } from '../state.js';

/** A label that another fits better. */
export interface SuspectLabel {
  /** The row's line, or an iterable's item number from 1. */
  line: number;
  text: string;
  /** The label as given: an id, several, or `null` for "no concept". */
  concept: Example['concept'];
  /** The id that fits best, or `null` for "no concept". */
  suggested: string | null;
  /** From 0 to 1. It orders the suspects, and is no probability. An id that the model lacks has 1. */
  score: number;
}

/** The label that fits a row best, apart from its own, and the log-odds by which it fits better. */
interface Rival {
  label: number;
  margin: number;
}

/** The margin whose score is 0.5. */
const HALF_SCORE = 4;
/** A correction always disagrees with the model, so only a margin as wide as this is suspect. */
const FAR_OFF = 5;
/** The sum of the cosines' weights that those margins assume. */
const COSINE_WEIGHT = 16;
/** What the other rows of the same phrase add to a label, times ln(1 + their number). */
const VOTE_WEIGHT = 3;
/** A concept that has the phrase as a name counts as this many rows. */
const NAME_VOTES = 2;

/** Ranks each distinct phrase, with so many candidates that a label which is not among them is surely far off. */
export async function rankWidely<Row extends Phrase>(
  ranker: Ranker,
  groups: Row[][],
  visit: (rows: Row[], ranked: RankedCandidates) => void,
  signal?: AbortSignal,
): Promise<void> {
  const options = { count: LIMITS.topK, weights: ranker.kind.scoring.weights };
  for (const batch of ranker.encoder.batches(groups.map((rows) => ({ text: rows[0].text, rows })))) {
    throwIfAborted(signal);
    const ranked = await rank(
      ranker,
      batch.map(({ text }) => text),
      options,
    );
    for (const [at, { rows }] of batch.entries()) visit(rows, ranked[at]);
  }
}

/** Judges a phrase's rows by its ranking, by the concepts that have it as a name, and by the labels of `voters`. */
export function rivalFinder(
  { kind, catalog }: ModelState,
  text: string,
  ranked: RankedCandidates,
  voters: Phrase[] = [],
) {
  const votes = new Map(catalog.named(text).map(({ concept }) => [concept, NAME_VOTES]));
  for (const label of voters.flatMap(labelsOf)) votes.set(label, (votes.get(label) ?? 0) + 1);
  const { centroid, nearest } = kind.scoring.weights;
  const logOf = (odds: number) =>
    Math.log(Math.max(odds, 1e-30)) / Math.max(1, (centroid + nearest) / COSINE_WEIGHT);
  const fits = new Map(ranked.matches.map(({ concept, probability }) => [concept, logOf(probability)]));
  const unranked = Math.min(0, ...fits.values());
  const isNone = ranked.matches.length === 0 || kind.isNoConcept(ranked);
  const noneOdds = isNone ? 2 : (1 - kind.resemblance(ranked)) ** 2;
  fits.set(NO_CONCEPT, logOf(noneOdds * (ranked.matches[0]?.probability ?? 1)));
  const labels = [...new Set([...fits.keys(), ...votes.keys()])];

  return (phrase: Phrase): Rival => {
    const own = phrase.unknown.length > 0 ? [] : labelsOf(phrase);
    const fitOf = (label: number) => {
      const otherRows = (votes.get(label) ?? 0) - Number(voters.length > 0 && own.includes(label));
      return (fits.get(label) ?? unranked) + VOTE_WEIGHT * Math.log1p(otherRows);
    };
    let [label, best] = [NO_CONCEPT, -Infinity];
    for (const other of labels)
      if (!own.includes(other) && fitOf(other) > best) [label, best] = [other, fitOf(other)];
    return { label, margin: best - Math.max(...own.map(fitOf)) };
  };
}

export function toSuspect(
  { line, text, ids }: Phrase,
  { label, margin }: Rival,
  catalog: Catalog,
): SuspectLabel {
  return {
    line,
    text,
    concept: ids.length > 1 ? ids : (ids[0] ?? null),
    suggested: label === NO_CONCEPT ? null : catalog.concepts[label].id,
    score: 1 - HALF_SCORE / (margin + HALF_SCORE),
  };
}

export function worstFirst(a: SuspectLabel, b: SuspectLabel): number {
  return b.score - a.score || a.line - b.line;
}

/** The corrections whose phrases are nothing like their concepts, to the model that they correct. */
export async function findFarOff(
  state: ModelState,
  groups: IdentifiedPhrase[][],
  signal?: AbortSignal,
): Promise<(SuspectLabel & { example: string })[]> {
  const { catalog } = state;
  const suspects: Awaited<ReturnType<typeof findFarOff>> = [];
  function judge(rows: IdentifiedPhrase[], ranked: RankedCandidates): void {
    const rivalOf = rivalFinder(state, rows[0].text, ranked);
    for (const row of rows) {
      const concepts = row.ids.flatMap((id) => catalog.indexOf(id) ?? []);
      // The model cannot judge a concept that this same update adds.
      if (concepts.length < row.ids.length) continue;
      const rival = rivalOf({ ...row, concepts });
      if (rival.margin > FAR_OFF) suspects.push({ ...toSuspect(row, rival, catalog), example: row.example });
    }
  }
  await rankWidely(state, groups, judge, signal);
  return suspects.sort(worstFirst);
}
