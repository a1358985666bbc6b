// Varies a passage, so that each time it is learnt it has other names, slips and layout.
import { readMedicalTerminology } from '../../lib/terminology/medical/terminology.js';
import { readPhraseGroups } from '../../lib/terminology/medical/text.js';
import { misspell } from '../../lib/training/noise.js';
import type { Random } from '../../lib/training/random.js';
import { numbersOf, type Piece } from './passages.js';

export interface Names {
  drugs: string[];
  /** Terms that people often report, and rare ones. */
  common: string[];
  rare: string[];
}

/** The share of mentions, or of passages, that each kind of damage is done to. */
const RATES = {
  drug: 0.35,
  finding: 0.16,
  typo: 0.06,
  wrap: 0.1,
  strayBreak: 0.08,
  bare: 0.06,
  markup: 0.04,
};
/** A mention or a name with one of these words is a clause, and cannot stand where a noun does. */
const CLAUSE =
  /\b(i|my|me|his|her|is|am|are|was|were|feel\w*|felt|can\w*|could\w*|no|not|\w+n'?t|to|up|out|off|\w+ed|\w+y)\b|[^a-z -]/i;

export async function readNames(): Promise<Names> {
  const { concepts } = (await readMedicalTerminology()).terminology;
  const isNoun = (name: string) => name.split(' ').length <= 4 && !/[^a-z -]|\b(no|not|my|i)\b/i.test(name);
  const ofType = (type: string) => concepts.filter(({ types }) => types?.includes(type));
  const drugs = ofType('drug').filter(({ system }) => !system?.includes('mesh'));
  return {
    drugs: drugs
      .flatMap(({ name, synonyms = [] }) => [name, ...synonyms])
      .filter((name) => /^[a-z]{4,}$/i.test(name)),
    common: (await readPhraseGroups()).flatMap(({ name, terms }) => [name, ...terms]).filter(isNoun),
    rare: ofType('finding')
      .map(({ name }) => name)
      .filter(isNoun),
  };
}

/** Gives drugs, and findings that are plain nouns, the names of others. A name is replaced wherever it occurs. */
function swapNames(pieces: Piece[], names: Names, random: Random): Piece[] {
  const pick = (some: string[]) => some[random.below(some.length)];
  const sharesWords = pieces.some(({ completed, longForm }) => completed || longForm);
  const swaps = new Map<string, string | undefined>();
  function swapFor(piece: Piece): string | undefined {
    if (numbersOf(piece, /^D$/)) return random.chance(RATES.drug) ? pick(names.drugs) : undefined;
    const isFixed = sharesWords || numbersOf(piece, /^(C|dose|serious)$/) || CLAUSE.test(piece.text);
    if (isFixed || !random.chance(RATES.finding)) return undefined;
    return pick(random.chance(0.6) ? names.common : names.rare);
  }
  return pieces.map((piece) => {
    const key = piece.text.toLowerCase();
    if (piece.tags && !swaps.has(key)) swaps.set(key, swapFor(piece));
    const text = piece.tags && swaps.get(key);
    return text ? { ...piece, text, isSwapped: true } : piece;
  });
}

function hardWrap(pieces: Piece[], width: number): Piece[] {
  const whole = pieces.map(({ text }) => text).join('');
  const wrapped = whole.replace(new RegExp(`(?=.{${width + 1}})(.{1,${width}}) `, 'g'), '$1\n');
  let end = 0;
  return pieces.map((piece) => {
    end += piece.text.length;
    return { ...piece, text: wrapped.slice(end - piece.text.length, end) };
  });
}

/** Capitals need no damage, as the encoder reads lower case. Markup is of the kinds that cleaning leaves. */
export function damage(passage: Piece[], names: Names, random: Random): Piece[] {
  const [hasStrayBreaks, isBare, hasMarkup] = [RATES.strayBreak, RATES.bare, RATES.markup].map((rate) =>
    random.chance(rate),
  );
  const pieces = swapNames(passage, names, random).map((piece) => {
    let { text } = piece;
    if (!piece.completed && random.chance(RATES.typo)) text = misspell(text, random);
    if (hasStrayBreaks) text = text.replace(/ /g, () => (random.chance(0.06) ? '\n' : ' '));
    if (isBare)
      text = text
        .replace(/(?<=\p{L})['’]/gu, '')
        .replace(/[,.](?= )/g, (mark) => (random.chance(0.6) ? '' : mark));
    if (hasMarkup && !piece.tags)
      text = text.replace(/\. /g, () => random.sample(['.\n\n', '... ', '.', ' | ', '!! '], 1)[0]);
    return { ...piece, text };
  });
  return random.chance(RATES.wrap) ? hardWrap(pieces, 24 + random.below(60)) : pieces;
}
