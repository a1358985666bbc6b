// Decodes the heads' outputs into mentions, which have no codes yet.
import type { Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';
import type { SequenceFormat } from '../../shared/labelling/sequences.js';
import type { Window } from '../../shared/labelling/windows.js';
import {
  ATTRIBUTE_LABELS,
  ATTRIBUTES,
  type Attribute,
  LABELS,
  type Pointer,
  SPAN_TYPES,
  type SpanType,
} from './heads.js';
import { annotatorWindows, type WindowOutput } from './network.js';
import { type FoundRange, findRanges } from './spans.js';
import { TaggedWords, tidy } from './tagged-words.js';
import { type WordRange, wordsIn, wordsOver } from './word-ranges.js';

/** What the annotator makes of one mention. */
export interface Reading extends Span {
  type: SpanType;
  /** The probability that it is a mention at all. */
  spanConfidence: number;
  /** The probability that it is a serious event. */
  seriousness: number;
  /** The probability of each of an attribute's labels. */
  beliefs: Record<Attribute, number[]>;
  /** The drugs in sight that a finding would have its role for, as indices among the text's readings. */
  drugs: number[];
  /** Whether any drug was in sight. */
  seesDrugs: boolean;
  dose?: Span;
  /** The words elsewhere in the text that complete a finding. */
  context: Span[];
}

export interface WindowReader extends SequenceFormat {
  run(windows: Window[]): Promise<WindowOutput[]>;
}

export interface ReadHints {
  /** The only spans to read. One with no word is left out. */
  spans?: Span[];
  /** Whether the model of concepts has a phrase as a name or an example. */
  isKnown?(phrase: string): boolean;
}

/** The least `spanConfidence` of a known phrase that the tags hint at. */
const KNOWN_CONFIDENCE = 0.6;
/** A class of drugs counts for this share of its probability, as a name taken for a class may be dropped. */
const CLASS_DISCOUNT = 0.6;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function labelOf<Name extends Attribute>(
  { beliefs }: Pick<Reading, 'beliefs'>,
  attribute: Name,
): (typeof ATTRIBUTE_LABELS)[Name][number] {
  return ATTRIBUTE_LABELS[attribute][beliefs[attribute].indexOf(Math.max(...beliefs[attribute]))];
}

function classify(tagged: TaggedWords, range: FoundRange): Omit<Reading, 'drugs' | 'seesDrugs' | 'context'> {
  const words = wordsIn(range);
  const mean = (head: Attribute | 'spans') =>
    LABELS[head].map((_, label) => sum(words.map((word) => tagged.at(head, word)[label])) / words.length);
  const highest = (measure: (word: number) => number) =>
    words.reduce((most, word) => Math.max(most, measure(word)), 0);
  const tags = mean('spans');
  const [finding, name, drugClass] = SPAN_TYPES.map((_, type) => tags[2 * type + 1] + tags[2 * type + 2]);
  return {
    ...tagged.spanOf(range),
    type: finding >= name + drugClass ? 'finding' : CLASS_DISCOUNT * drugClass > name ? 'drug-class' : 'drug',
    spanConfidence: Math.max(
      range.isKnown ? KNOWN_CONFIDENCE : 0,
      highest((word) => 1 - tagged.at('spans', word)[0]),
    ),
    seriousness: highest((word) => tagged.at('serious', word)[1]),
    beliefs: Object.fromEntries(
      ATTRIBUTES.map((attribute) => [attribute, mean(attribute)]),
    ) as Reading['beliefs'],
  };
}

/** The words outside a mention that its first word points at. */
function pointedAt(tagged: TaggedWords, pointer: Pointer, { first, end }: WordRange): number[] {
  return wordsIn(tagged.inSightOf(first)).filter(
    (word) => (word < first || word >= end) && tagged.link(pointer, first, word) > 0,
  );
}

function doseOf(tagged: TaggedWords, range: WordRange): Span | undefined {
  const words = pointedAt(tagged, 'dose', range);
  const [best] = words.toSorted(
    (a, b) => tagged.link('dose', range.first, b) - tagged.link('dose', range.first, a),
  );
  if (best === undefined) return undefined;
  const run = { first: best, end: best + 1 };
  while (words.includes(run.first - 1)) run.first--;
  while (words.includes(run.end)) run.end++;
  const dose = tidy(tagged, run);
  return dose.first < dose.end ? tagged.spanOf(dose) : undefined;
}

/** Reads a clean text. */
export async function readText(
  text: string,
  reader: WindowReader,
  { spans, isKnown }: ReadHints,
): Promise<Reading[]> {
  const { words, windows } = await annotatorWindows(
    text,
    reader,
    spans && new Set(spans.flatMap(({ start, end }) => [start, end])),
  );
  const tagged = new TaggedWords(text, words, windows, await reader.run(windows));
  const ranges =
    spans?.map((span) => wordsOver(words, span)).filter(({ first, end }) => first < end) ??
    (await findRanges(tagged, isKnown));
  const readings: Reading[] = [];
  const drugAt = new Map<number, number>();
  await forEachPaced(ranges, (range, index) => {
    readings.push({ ...classify(tagged, range), drugs: [], seesDrugs: false, context: [] });
    if (readings[index].type !== 'finding') drugAt.set(range.first, index);
  });
  await forEachPaced(ranges, (range, index) => {
    const reading = readings[index];
    if (reading.type !== 'finding') return void Object.assign(reading, { dose: doseOf(tagged, range) });
    reading.seesDrugs = wordsIn(tagged.inSightOf(range.first)).some((word) => drugAt.has(word));
    reading.drugs = pointedAt(tagged, 'drugs', range).flatMap((word) => drugAt.get(word) ?? []);
    reading.context = pointedAt(tagged, 'context', range)
      .filter(tagged.isWord)
      .map((word) => words[word]);
  });
  return readings;
}
