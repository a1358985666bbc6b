// Scores what `annotate` found against annotated posts.

import type { PlacedPost } from '../../data/annotated/posts.js';
import type { Details, LabelledMention } from '../../data/annotated/types.js';
import { forEachPaced } from '../../io/pace.js';
import type { Terminology } from '../../terminology/terminology.js';
import { scoresOf } from '../shared/labelling/scores.js';
import { Comparison, ExpectedCodes, isCoded, kindsWhere } from './comparison.js';
import type {
  AnswerScores,
  MentionScores,
  Miss,
  PostEvaluation,
  ScoredAttribute,
} from './evaluation-types.js';
import { kindOf, type Marked } from './pairing.js';
import type { FoundMention } from './types.js';

type Kind = Details['kind'];
type Value = Miss['expected'];

/** Each attribute's value where the text says nothing of it. Precision and recall are those of its other values. */
const UNMARKED: Record<ScoredAttribute, Value> = {
  negated: false,
  uncertain: false,
  hypothetical: false,
  historical: false,
  subject: 'patient',
  role: null,
  severity: null,
  outcome: null,
  dose: null,
};

class Tally {
  readonly #counts = { expected: 0, given: 0, right: 0 };
  readonly #misses: Miss[] = [];

  constructor(private readonly unmarked: Value = null) {}

  add(
    comparison: Comparison,
    mention: Marked,
    expected: Value,
    got: Value,
    isRight = expected === got,
  ): void {
    this.#counts.expected += Number(expected !== this.unmarked);
    this.#counts.given += Number(got !== this.unmarked);
    if (isRight) this.#counts.right += Number(expected !== this.unmarked);
    else this.#misses.push(comparison.miss(mention, expected, got));
  }

  scores(): MentionScores {
    return { ...scoresOf(this.#counts), misses: this.#misses };
  }
}

class AnswerTally {
  #mentions = 0;
  #answers = 0;
  #errors = 0;
  readonly misses: Miss[] = [];

  /** Returns whether the mention has a wrong code. */
  add({ concept }: FoundMention, ids: string[]): boolean {
    const isWrong = concept !== null && !ids.includes(concept.id);
    this.#mentions++;
    this.#answers += Number(concept !== null);
    this.#errors += Number(isWrong);
    return isWrong;
  }

  scores(): AnswerScores {
    const [coverage, errorRate] = [ratio(this.#answers, this.#mentions), ratio(this.#errors, this.#answers)];
    return { mentions: this.#mentions, coverage, errorRate, misses: this.misses };
  }
}

const ratio = (part: number, whole: number) => (whole > 0 ? part / whole : null);
const listed = (ids: string[]) => ids.join('|') || null;

/** The words and numbers of a dose or a drug's name, with a space around each. */
const keyOf = (words: string) =>
  ` ${
    words
      .toLowerCase()
      .match(/\p{L}+|\d+([.,]\d+)?/gu)
      ?.join(' ') ?? words
  } `;

/** Corpora differ on whether "twice a day" is part of a dose. */
function isSameDose(a: Value, b: Value): boolean {
  if (typeof a !== 'string' || typeof b !== 'string') return a === b;
  return keyOf(a).includes(keyOf(b)) || keyOf(b).includes(keyOf(a));
}

async function scoreSpans(comparisons: Comparison[], kind: Kind) {
  const [exact, overlap] = [new Tally(), new Tally()];
  await forEachPaced(comparisons, (comparison) => {
    const pairOf = new Map(comparison.pairs.map((pair) => [pair.expected, pair]));
    for (const expected of comparison.post.mentions.filter((mention) => kindOf(mention) === kind)) {
      const pair = pairOf.get(expected);
      const [words, got] = [comparison.words(expected), pair ? comparison.words(pair.found) : null];
      exact.add(comparison, expected, words, got, pair?.share === 1);
      overlap.add(comparison, expected, words, got, pair !== undefined);
    }
    for (const found of comparison.found) {
      if (found.kind !== kind || comparison.expectedOf(found)) continue;
      for (const tally of [exact, overlap]) tally.add(comparison, found, null, comparison.words(found));
    }
  });
  return { exact: exact.scores(), overlap: overlap.scores() };
}

async function scoreCodes(comparisons: Comparison[], kinds: Kind[], codes: ExpectedCodes) {
  const [paired, all] = [new AnswerTally(), new AnswerTally()];
  await forEachPaced(comparisons, (comparison) => {
    for (const { found, ids } of comparison.rightCodes(kinds, codes)) {
      const answer = found.concept?.id ?? null;
      if (all.add(found, ids)) all.misses.push(comparison.miss(found, listed(ids), answer));
      if (!comparison.expectedOf(found)) continue;
      paired.add(found, ids);
      const got = ids.length > 0 ? (answer ?? found.candidates.at(0)?.concept.id ?? null) : answer;
      const isRight = got === null ? ids.length === 0 : ids.includes(got);
      if (!isRight) paired.misses.push(comparison.miss(found, listed(ids), got));
    }
  });
  const { mentions, ...rest } = paired.scores();
  const accuracy = ratio(mentions - rest.misses.length, mentions);
  return { codes: { mentions, accuracy, ...rest }, answers: all.scores() };
}

async function scoreAttribute(comparisons: Comparison[], name: ScoredAttribute): Promise<MentionScores> {
  const unmarked = UNMARKED[name];
  const tally = new Tally(unmarked);
  await forEachPaced(comparisons, (comparison) => {
    for (const { expected, found } of comparison.pairs) {
      if (expected[name] === undefined) continue;
      const [due, got] = [expected[name] || unmarked, found[name] || unmarked];
      tally.add(comparison, expected, due, got, name === 'dose' ? isSameDose(due, got) : due === got);
    }
  });
  return tally.scores();
}

/** Drugs are compared by name, since a post that names one twice may have its link to either. */
async function scoreDrugLinks(comparisons: Comparison[]): Promise<MentionScores> {
  const tally = new Tally();
  await forEachPaced(comparisons, (comparison) => {
    const { post, found, pairs } = comparison;
    const byName = (drugs: Marked[]) =>
      new Map(drugs.map((drug) => comparison.words(drug)).map((name) => [keyOf(name), name]));
    function add(mention: Marked, dueIndices: number[], givenIndices: number[]): void {
      const due = byName(dueIndices.map((at) => post.mentions[at]));
      const given = byName(givenIndices.map((at) => comparison.expectedOf(found[at]) ?? found[at]));
      for (const [key, name] of new Map([...due, ...given]))
        tally.add(comparison, mention, due.has(key) ? name : null, given.has(key) ? name : null);
    }
    const foundOf = new Map(pairs.map((pair) => [pair.expected, pair.found]));
    for (const expected of post.mentions)
      if (expected.drugs) add(expected, expected.drugs, foundOf.get(expected)?.drugs ?? []);
    for (const mention of found) if (!comparison.expectedOf(mention)) add(mention, [], mention.drugs);
  });
  return tally.scores();
}

/**
 * Scores the mentions `found` in each post. Only the kinds that the posts mark anywhere are scored, and of those only
 * the `kinds` that `annotate` was asked for.
 */
export async function scorePosts(
  posts: PlacedPost[],
  found: FoundMention[][],
  { terminology, kinds: wanted }: { terminology: Pick<Terminology, 'get'>; kinds?: Kind[] },
): Promise<PostEvaluation> {
  const kindsWith = (holds: (mention: LabelledMention) => boolean) =>
    kindsWhere(posts, holds).filter((kind) => wanted?.includes(kind) ?? true);
  const [marked, coded] = [kindsWith(() => true), kindsWith(isCoded)];
  const codes = new ExpectedCodes(terminology);
  const comparisons: Comparison[] = [];
  await forEachPaced(posts, (post, at) => comparisons.push(new Comparison(post, found[at])));

  const spans: PostEvaluation['spans'] = {};
  // Posts with no mention at all still show what is found wrongly.
  for (const kind of marked.length > 0 ? marked : (wanted ?? (['finding'] as const)))
    spans[kind] = await scoreSpans(comparisons, kind);
  const attributes: PostEvaluation['attributes'] = {};
  for (const name of Object.keys(UNMARKED) as ScoredAttribute[]) {
    if (kindsWith((mention) => mention[name] !== undefined).length > 0)
      attributes[name] = await scoreAttribute(comparisons, name);
  }
  const hasLinks = marked.length === 2 && kindsWith(({ drugs }) => drugs !== undefined).length > 0;
  return {
    posts: posts.length,
    spans,
    ...(coded.length > 0 && (await scoreCodes(comparisons, coded, codes))),
    attributes,
    ...(hasLinks && { drugLinks: await scoreDrugLinks(comparisons) }),
    unknownConcepts: [...codes.unknown],
  };
}
