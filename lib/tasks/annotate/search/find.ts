import type { Abbreviations } from '../abbreviations.js';
import type { Cue, CueTable } from '../rules/cues.js';
import type { Token, TokenRange } from '../sentences.js';
import type { Linker, Lookup } from '../types.js';
import {
  BODY_FUNCTIONS,
  BODY_PARTS,
  CLAUSE_BREAKS,
  CONJUNCTIONS,
  INABILITY,
  NEGATORS,
  PARTICLES,
  STOP_WORDS,
  UNWELL,
  WELL,
} from '../words.js';

/** A range of a sentence, or several ranges in order, with the model's prediction for those words. */
export interface Match extends Lookup {
  ranges: TokenRange[];
}

/** One sentence of a text, with everything that is needed to search it. */
export interface SentenceContext extends Pick<Linker, 'lookUp' | 'isKnown' | 'findsParaphrases'> {
  text: string;
  tokens: Token[];
  abbreviations: Abbreviations;
  cues: CueTable;
  minResemblance: number;
}

/** The longest paraphrase that is looked for. */
const MAX_WORDS = 6;
/** Names and examples are matched up to this length, even across commas and conjunctions. */
const MAX_KNOWN_TOKENS = 12;
/** A paraphrase must contain a seed: a word with at least this resemblance to a name or an example. */
const SEED_RESEMBLANCE = 0.45;
/** Each content word adds this to a candidate's score, so that "back pain" beats "pain". */
const WORD_BONUS = 0.06;

/** A one-word match is looked up again with this many words on each side, and must keep the resemblance below. */
const CONTEXT_WORDS = 3;
const MIN_CONTEXT_RESEMBLANCE = 0.55;

const isBodyWord = ({ word }: Token) => BODY_FUNCTIONS.has(word) || BODY_PARTS.has(word);
const isNegation = ({ word }: Token) => NEGATORS.has(word) || INABILITY.has(word);
const isStopWord = ({ word, isPunctuation }: Token) =>
  isPunctuation ||
  /^\d/.test(word) ||
  [STOP_WORDS, PARTICLES, CLAUSE_BREAKS, CONJUNCTIONS, NEGATORS, INABILITY].some((words) => words.has(word));

export function phraseOf({ text, tokens, abbreviations }: SentenceContext, ranges: TokenRange[]): string {
  const pieces = ranges.map(({ first, end }) => text.slice(tokens[first].start, tokens[end - 1].end));
  return abbreviations.expand(pieces.join(' ').replace(/\s+/g, ' '));
}

/** Looks up each range on its own. */
export function lookUpEach(context: SentenceContext, ranges: TokenRange[]): Promise<Match[]> {
  const candidates = ranges.map((range) => [range]);
  return lookUpRanges(context, candidates);
}

export async function lookUpRanges(context: SentenceContext, candidates: TokenRange[][]): Promise<Match[]> {
  const lookups = await context.lookUp(candidates.map((ranges) => phraseOf(context, ranges)));
  return lookups.map((lookup, index) => ({ ...lookup, ranges: candidates[index] }));
}

/** Whether the words name the absence of a bodily function: "no energy" is a complaint, "no headache" a denial. */
function isAbsence(words: Token[]): boolean {
  const rest = words.filter((token) => !isStopWord(token));
  return rest.some(({ word }) => BODY_FUNCTIONS.has(word)) && rest.every(isBodyWord);
}

/** Whether words that are not a name or an example have the form of a complaint, and so are worth looking up. */
function isWellFormed(words: Token[]): boolean {
  const [first, last] = [words[0], words[words.length - 1]];
  const isBreak = ({ word }: Token) => CLAUSE_BREAKS.has(word) || CONJUNCTIONS.has(word);
  if (words.length > MAX_WORDS || words.some((token) => token.isPunctuation || isBreak(token))) return false;
  if (isStopWord(first) && !isNegation(first)) return false;
  const followsContent = words.length > 1 && !isStopWord(words[words.length - 2]);
  const mayEnd = followsContent && (PARTICLES.has(last.word) || UNWELL.has(last.word));
  if (isStopWord(last) && !mayEnd) return false;
  if (NEGATORS.has(first.word)) return isAbsence(words);
  if (words.some(isNegation) || UNWELL.has(last.word)) return true;
  return !words.every(
    (token) => isStopWord(token) || isBodyWord(token) || (token !== first && WELL.has(token.word)),
  );
}

function countContentWords({ tokens }: SentenceContext, { ranges: [{ first, end }] }: Match): number {
  return tokens
    .slice(first, end)
    .filter((token, at) => !isStopWord(token) || (at > 0 && PARTICLES.has(token.word))).length;
}

function scoreOf(context: SentenceContext, found: Match): number {
  const isNegated = isNegation(context.tokens[found.ranges[0].first]);
  return found.resemblance + WORD_BONUS * (countContentWords(context, found) + Number(isNegated));
}

export function overlaps(a: Match, b: Match): boolean {
  return a.ranges.some((one) => b.ranges.some((other) => one.first < other.end && other.first < one.end));
}

export function conceptOf({ prediction }: Match): string | undefined {
  return prediction.candidates.at(0)?.concept.id;
}

/** Whether a shorter range inside the match is closer to the same concept, so that the other words add only noise. */
function isPadded(found: Match, all: Match[]): boolean {
  const [{ first, end }] = found.ranges;
  const inside = all.filter(({ ranges: [part] }) => part.first >= first && part.end <= end);
  return inside.some((part) => part.resemblance > found.resemblance && conceptOf(part) === conceptOf(found));
}

/** Chooses among overlapping matches. The highest score wins, then the shorter match, then the earlier one. */
function resolveOverlaps(context: SentenceContext, all: Match[]): Match[] {
  const candidates = all.filter((found) => !isPadded(found, all));
  const lengthOf = ({ ranges: [{ first, end }] }: Match) => end - first;
  const ranked = candidates.map((found) => ({ found, score: scoreOf(context, found) }));
  const chosen: Match[] = [];
  for (const { found } of ranked.sort((a, b) => b.score - a.score || lengthOf(a.found) - lengthOf(b.found))) {
    if (!chosen.some((other) => overlaps(found, other))) chosen.push(found);
  }
  return chosen.sort((a, b) => a.ranges[0].first - b.ranges[0].first);
}

async function findSeeds(context: SentenceContext): Promise<Set<number>> {
  const { tokens } = context;
  const positions = [...tokens.keys()].filter((position) => !isStopWord(tokens[position]));
  const ranges = positions.map((first) => ({ first, end: first + 1 }));
  const words = await lookUpEach(context, ranges);
  const isSeed = (position: number, index: number) =>
    words[index].resemblance >= SEED_RESEMBLANCE || isBodyWord(tokens[position]);
  return new Set(positions.filter(isSeed));
}

/**
 * Drops one-word matches that their context does not support: "fell" is an example of Falls, but not in "fell behind
 * with the payments". Exact names and longer matches are kept without this check.
 */
async function filterByContext(context: SentenceContext, found: Match[]): Promise<Match[]> {
  if (!context.findsParaphrases) return found;
  const doubted = found.filter(
    (one) => one.prediction.status !== 'exact' && countContentWords(context, one) < 2,
  );
  const around = doubted.map(({ ranges: [{ first, end }] }) => ({
    first: Math.max(0, first - CONTEXT_WORDS),
    end: Math.min(context.tokens.length, end + CONTEXT_WORDS),
  }));
  const wider = await lookUpEach(context, around);
  const unsupported = doubted.filter((_, index) => wider[index].resemblance < MIN_CONTEXT_RESEMBLANCE);
  return found.filter((one) => !unsupported.includes(one));
}

/** Finds the names and examples in a sentence, and the paraphrases that the model finds close to one. */
export async function findMentions(context: SentenceContext): Promise<Match[]> {
  const { tokens } = context;
  const seeds = context.findsParaphrases && context.minResemblance < 1 ? await findSeeds(context) : new Set();
  // A paraphrase may contain a negation cue, as in "no energy", but no other kind of cue.
  const cues = context.cues.find(tokens, () => true).filter(({ kinds }) => !kinds.has('negated'));
  // "Has gone" is not a cue when the phrase continues after it, as in "skin has gone yellow".
  const isPassed = ({ kinds, end }: Cue, by: number) =>
    kinds.has('historicalAfter') && kinds.size === 1 && by > end;
  const holdsCue = (first: number, end: number) =>
    cues.some((cue) => cue.first < end && first < cue.end && !isPassed(cue, end));
  const candidates: TokenRange[][] = [];
  for (let first = 0; first < tokens.length; first++) {
    let hasSeed = false;
    for (let end = first + 1; end <= Math.min(tokens.length, first + MAX_KNOWN_TOKENS); end++) {
      const words = tokens.slice(first, end);
      hasSeed ||= seeds.has(end - 1);
      if (words[0].isPunctuation || words[words.length - 1].isPunctuation) continue;
      const ranges = [{ first, end }];
      // A name that is an everyday word, such as the acronym "AS", counts only where the catalog finds it as written.
      const isNamed =
        context.isKnown(phraseOf(context, ranges)) &&
        !(words.length === 1 && isStopWord(words[0]) && /\p{Ll}/u.test(phraseOf(context, ranges)));
      if (isNamed || (hasSeed && isWellFormed(words) && !holdsCue(first, end))) candidates.push(ranges);
    }
  }
  const found = await lookUpRanges(context, candidates);
  // A single word needs a higher resemblance, because it is close to many things: "hard" is close to an example of
  // erectile dysfunction.
  const threshold = ({ ranges: [{ first, end }] }: Match) =>
    end - first > 1 ? context.minResemblance : (3 * context.minResemblance + 1) / 4;
  const close = found.filter((one) => one.resemblance >= threshold(one));
  return filterByContext(context, resolveOverlaps(context, close));
}
