// A phrase that names two things must not be answered with one of them alone.
import type { Catalog } from '../catalog.js';
import type { Choice, DecidedPhrase, Decision } from '../predict/decide.js';
import { isWithin } from './broader.js';

const SEPARATOR =
  /\s*(?:[,;&+](?!\d)|(?<=\p{L}{2})\s?\/|\s(?:and|or|with|plus|also|then|as well as|n|\/|w\/)\s)\s*(?:(?:and|or)\s+)?/iu;
const MAX_ITEMS = 6;
/** An item names something if its first candidate has this confidence. */
const MIN_ITEM_CONFIDENCE = 0.35;
/** A concept that is a list itself, such as "Nausea and vomiting". */
const COMPOUND_NAME = / (and|with) /i;

/** Two names with nothing between them, as in "headache nausea". */
function adjacentNames(text: string, catalog: Catalog): string[] {
  const words = text.trim().split(/\s+/);
  const halves = words
    .slice(1, MAX_ITEMS)
    .map((_, cut) => [words.slice(0, cut + 1).join(' '), words.slice(cut + 1).join(' ')]);
  return halves.find((pair) => pair.every((half) => catalog.named(half).length > 0)) ?? [];
}

/**
 * The items of a phrase that may be a list, each with its readings. A lone word may share words with a neighbour:
 * "neck" is "neck pain" in "neck and back pain", and "knees" is "sore knees" in "sore hips and knees".
 */
export function listItemsOf({ text, ranked }: DecidedPhrase, catalog: Catalog): string[][] {
  // One of our own phrases, such as "tossing and turning", is one thing.
  if (ranked.matches[0].features.votes > 0) return [];
  const separated = text.split(SEPARATOR).filter((item) => /\p{L}/u.test(item));
  const items = (separated.length > 1 ? separated : adjacentNames(text, catalog)).slice(0, MAX_ITEMS);
  const words = items.map((item) => item.split(/\s+/));
  return items.map((item, index) => {
    if (words[index].length > 1) return [item];
    const start = words
      .slice(0, index)
      .findLast(({ length }) => length > 1)
      ?.slice(0, -1);
    const end = words
      .slice(index + 1)
      .find(({ length }) => length > 1)
      ?.slice(1);
    return [item, ...(end ? [[item, ...end].join(' ')] : []), ...(start ? [[...start, item].join(' ')] : [])];
  });
}

function namesSomething({ decision: { status, choices } }: DecidedPhrase): boolean {
  return status !== 'no-match' && choices[0]?.confidence >= MIN_ITEM_CONFIDENCE;
}

/** The decision for a phrase whose items name different things, or `undefined` for any other. */
export function decideList(
  { decision }: DecidedPhrase,
  items: DecidedPhrase[][],
  catalog: Catalog,
): Decision | undefined {
  const named: Choice[] = [];
  for (const readings of items) {
    const choice = readings.find(namesSomething)?.decision.choices[0];
    const isRelated = ({ concept }: Choice) =>
      choice &&
      (isWithin(concept, choice.concept, catalog, 1) || isWithin(choice.concept, concept, catalog, 1));
    if (choice && !named.some(isRelated)) named.push(choice);
  }
  if (named.length < 2) return undefined;
  const whole = decision.choices[0].concept;
  const isItem = (other: number) => named.some(({ concept }) => concept === other);
  const coversAll = named.every(({ concept }) => isWithin(concept, whole, catalog));
  const isCompound = named.length === 2 && !isItem(whole) && COMPOUND_NAME.test(catalog.concepts[whole].name);
  if (decision.status === 'predicted' && (coversAll || isCompound)) return undefined;
  // The item that the phrase as a whole most resembles comes first.
  named.sort((a, b) => Number(b.concept === whole) - Number(a.concept === whole));
  const confidence = Math.min(...named.map((choice) => choice.confidence)) / named.length;
  const others = decision.choices.filter(({ concept }) => !isItem(concept));
  return {
    status: 'unsure',
    choices: [
      ...named.map((choice) => ({ ...choice, confidence })),
      ...others.map((other) => ({ ...other, confidence: 0 })),
    ],
    byModel: true,
  };
}
