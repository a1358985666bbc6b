// Decodes the heads' outputs into mentions, which have no codes yet.
import type { Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';
import type { SequenceFormat } from '../../shared/labelling/sequences.js';
import { decodeEntities } from '../../shared/labelling/tags.js';
import type { Window } from '../../shared/labelling/windows.js';
import { MIN_SERIOUSNESS } from '../watchlist.js';
import { STOP_WORDS } from '../words.js';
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

/** "No mention" counts for this share of its probability, so that a doubtful span is kept. */
const NO_MENTION_DISCOUNT = 0.85;
const IS_WORD = /[\p{L}\p{N}]/u;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function labelOf<Name extends Attribute>(
  { beliefs }: Pick<Reading, 'beliefs'>,
  attribute: Name,
): (typeof ATTRIBUTE_LABELS)[Name][number] {
  return ATTRIBUTE_LABELS[attribute][beliefs[attribute].indexOf(Math.max(...beliefs[attribute]))];
}

/** One text's words, with the outputs of the window that tags each. */
class TaggedWords {
  readonly #owners: Int32Array;

  constructor(
    readonly text: string,
    readonly words: Span[],
    private readonly windows: Window[],
    private readonly outputs: WindowOutput[],
  ) {
    this.#owners = new Int32Array(words.length);
    for (const [index, { first, last }] of windows.entries()) this.#owners.fill(index, first, last);
  }

  at(head: Parameters<WindowOutput>[0], word: number): Float32Array {
    return this.outputs[this.#owners[word]](head, word);
  }

  /** The words that the window which tags `word` reads. */
  inSightOf(word: number): WordRange {
    const { from, to } = this.windows[this.#owners[word]];
    return { first: from, end: to };
  }

  /** The logit of a link, to a word that is in sight. */
  link(pointer: Pointer, word: number, other: number): number {
    return this.at(pointer, word)[other - this.inSightOf(word).first];
  }

  isWord = (word: number): boolean =>
    IS_WORD.test(this.text.slice(this.words[word].start, this.words[word].end));

  spanOf({ first, end }: WordRange): Span {
    return { start: this.words[first].start, end: this.words[end - 1].end };
  }
}

/** Without punctuation at either end, and with the whole of a word such as "can't". */
function tidy(tagged: TaggedWords, { first, end }: WordRange): WordRange {
  const { text, words } = tagged;
  while (first < end && !tagged.isWord(first)) first++;
  while (first < end && !tagged.isWord(end - 1)) end--;
  if (first === end) return { first, end };
  const [{ start }, stop] = [words[first], words[end - 1].end];
  if (first > 1 && /^\p{L}'$/u.test(text.slice(start - 2, start))) first -= 2;
  if (end + 1 < words.length && /^'\p{L}$/u.test(text.slice(stop, stop + 2))) end += 2;
  return { first, end };
}

/** The runs of words that may be a serious event, and that no mention has a part of. */
function missedEvents(tagged: TaggedWords, mentions: WordRange[]): WordRange[] {
  const runs: WordRange[] = [];
  for (const word of tagged.words.keys()) {
    if (tagged.at('serious', word)[1] < MIN_SERIOUSNESS) continue;
    if (runs.at(-1)?.end === word) runs[runs.length - 1].end++;
    else runs.push({ first: word, end: word + 1 });
  }
  const taken = new Set(mentions.flatMap(wordsIn));
  const hasContent = ({ start, end }: Span) => !STOP_WORDS.has(tagged.text.slice(start, end).toLowerCase());
  return runs.filter(
    (run) => hasContent(tagged.spanOf(run)) && !wordsIn(run).some((word) => taken.has(word)),
  );
}

async function findRanges(tagged: TaggedWords): Promise<WordRange[]> {
  const probabilities: Float32Array[] = [];
  await forEachPaced(tagged.words, (_, word) => {
    const tags = tagged.at('spans', word).slice();
    tags[0] *= NO_MENTION_DISCOUNT;
    probabilities.push(tags);
  });
  const entities = await decodeEntities(tagged.words, probabilities, LABELS.spans);
  const found = entities.map((span) => wordsOver(tagged.words, span));
  const ranges = [...found, ...missedEvents(tagged, found)]
    .sort((a, b) => a.first - b.first)
    .map((range) => tidy(tagged, range))
    .filter(({ first, end }) => first < end);
  return ranges.filter(({ first }, index) => index === 0 || first >= ranges[index - 1].end);
}

function classify(tagged: TaggedWords, range: WordRange): Omit<Reading, 'drugs' | 'seesDrugs' | 'context'> {
  const words = wordsIn(range);
  const mean = (head: Attribute | 'spans') =>
    LABELS[head].map((_, label) => sum(words.map((word) => tagged.at(head, word)[label])) / words.length);
  const highest = (measure: (word: number) => number) =>
    words.reduce((most, word) => Math.max(most, measure(word)), 0);
  const tags = mean('spans');
  const types = SPAN_TYPES.map((_, type) => tags[2 * type + 1] + tags[2 * type + 2]);
  return {
    ...tagged.spanOf(range),
    type: SPAN_TYPES[types.indexOf(Math.max(...types))],
    spanConfidence: highest((word) => 1 - tagged.at('spans', word)[0]),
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

/** Reads a clean text. Given `spans`, it says what they are, and looks for no others. One with no word is left out. */
export async function readText(text: string, reader: WindowReader, spans?: Span[]): Promise<Reading[]> {
  const { words, windows } = await annotatorWindows(
    text,
    reader,
    spans && new Set(spans.flatMap(({ start, end }) => [start, end])),
  );
  const tagged = new TaggedWords(text, words, windows, await reader.run(windows));
  const ranges =
    spans?.map((span) => wordsOver(words, span)).filter(({ first, end }) => first < end) ??
    (await findRanges(tagged));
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
