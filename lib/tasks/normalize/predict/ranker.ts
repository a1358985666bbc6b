import type { ConceptIndex } from '../../../model/concept-index.js';
import type { Encoder } from '../../../model/encoder.js';
import type { Features } from '../../../model/features.js';
import { rescore, Scorer } from '../../../model/scorer.js';
import { disposeAll } from '../../../model/shared.js';
import type { Precision } from '../../../model/types.js';
import type { HeadKind } from '../head-kinds/head-kind.js';
import { type RankedCandidates, SHORTLIST } from './confidence.js';

/** A small encoder that ranks first. The model's own encoder gets the phrases that the student is unsure of. */
interface Student {
  encoder: Encoder;
  handOffBelow: number;
}

/** The tensors of a model: everything that it takes to rank concepts for a phrase. */
export interface Ranker {
  kind: HeadKind;
  encoder: Encoder;
  index: ConceptIndex;
  student?: Student;
  precision: Precision;
}

export interface RankOptions {
  /** How many concepts to keep for each phrase. */
  count: number;
  weights: Features;
  /** 1 for each concept that may be ranked. */
  allowed?: Uint8Array;
}

/** Takes a share of the ranker's encoders and index, which `releaseRanker` gives back. */
export function shareRanker<Owner extends Ranker>(ranker: Owner): Owner {
  for (const part of [ranker.index, ranker.encoder, ranker.student?.encoder]) part?.share();
  return ranker;
}

export function releaseRanker({ index, encoder, student }: Ranker): Promise<void> {
  return disposeAll(index, encoder, student?.encoder);
}

export async function prepareRanker({ encoder, student, precision }: Ranker): Promise<void> {
  await encoder.prepare(precision);
  await student?.encoder.prepare(precision);
}

/** Encodes the texts, finds their candidates and scores those, all in one native call. */
async function rankWith(
  encoder: Encoder,
  { kind, index, precision }: Ranker,
  texts: string[],
  { count, weights, allowed }: RankOptions,
): Promise<RankedCandidates[]> {
  const search = await index.search(texts, encoder.pretrained.tokenizer, allowed);
  const scorer = new Scorer({ weights, count, backgroundIsClass: !kind.indexesTexts });
  const tokens = await encoder.tokenize(texts);
  const { scored } = await encoder.predict(tokens, precision, { scored: scorer.rank(search) });
  return scored.map(({ matches, background }, phrase) => ({
    matches,
    background,
    truncated: tokens.truncated[phrase],
  }));
}

export async function rank(
  ranker: Ranker,
  texts: string[],
  options: RankOptions,
): Promise<RankedCandidates[]> {
  const { kind, encoder, student } = ranker;
  const ranked = await rankWith(student?.encoder ?? encoder, ranker, texts, options);
  if (!student) return ranked;
  // The default weights judge the student's sureness, so that calibration does not change which phrases it hands off.
  const sureness = ({ matches }: RankedCandidates) =>
    Math.max(...rescore(matches.slice(0, SHORTLIST), kind.scoring.weights));
  const unsure = [...texts.keys()].filter((phrase) => sureness(ranked[phrase]) < student.handOffBelow);
  if (unsure.length === 0) return ranked;
  const again = await rankWith(
    encoder,
    ranker,
    unsure.map((phrase) => texts[phrase]),
    options,
  );
  for (const [place, phrase] of unsure.entries()) ranked[phrase] = again[place];
  return ranked;
}

/** What ranks concepts for a `Predictor`: one of our models, or a TorchScript one. */
export interface RankingEngine extends AsyncDisposable {
  batchTokens: number;
  exactMatch: boolean;
  /** How many phrases' rankings are cached. */
  cache?: number;
  rank(texts: string[], options: RankOptions): Promise<RankedCandidates[]>;
  hasSeen?(key: number): boolean;
  /** Whether the word is in some name or example. */
  knowsWord?(word: string): boolean;
  /** Whether a phrase in another language than English is left unanswered. */
  isEnglishOnly?: boolean;
}
