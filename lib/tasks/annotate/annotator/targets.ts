// Turns annotated posts into the targets of the annotator's heads.
import type { AnnotatedPost, LabelledMention, Span } from '../../../data/annotated/types.js';
import type { Batch } from '../../../model/trainer.js';
import { packLabels } from '../../../model/types.js';
import type { SequenceFormat } from '../../shared/labelling/sequences.js';
import type { Window } from '../../shared/labelling/windows.js';
import { CleanText } from '../clean.js';
import {
  type AnnotatorHeads,
  ATTRIBUTE_LABELS,
  ATTRIBUTES,
  type Attribute,
  CLASSIFIERS,
  type Classifier,
  LABELS,
  POINTERS,
  type Pointer,
} from './heads.js';
import { annotatorWindows, packWindows } from './network.js';
import { type WordRange, wordsIn, wordsOver } from './word-ranges.js';

/** Our own training text says more than a user's does. */
export interface TrainingMention extends LabelledMention {
  isClass?: boolean;
  isSerious?: boolean;
  /** The words elsewhere in the text that complete it. By default they are the rest of its `parts`. */
  context?: Span[];
  /** Its extent follows other conventions than ours, so only its attributes and links are learnt. */
  isLoose?: boolean;
}

export interface TrainingPost extends AnnotatedPost {
  mentions: TrainingMention[];
  /** Some mentions may be unmarked, so a word outside the marked ones counts for less. */
  isPartial?: boolean;
}

const PARTIAL_WEIGHT = 0.3;

/** `row` counts among the window's words. So does a pointer's `column`. */
type Target = { row: number; column: number; weight?: number };

export interface TrainingWindow extends Window {
  targets: Record<Classifier | Pointer, Target[]>;
}

/** A mention with the words that it is tagged on, and those that it points at. */
type Placed = TrainingMention & { words: WordRange; pointsAt: Partial<Record<Pointer, WordRange[]>> };

export const overlaps = (a: Span, b: Span) => a.start < b.end && b.start < a.end;
const piecesOf = ({ start, end, parts = [[start, end]] }: LabelledMention) =>
  parts.map(([first, last]) => ({ start: first, end: last }));

/** A word has one tag. So a mention in pieces is tagged on one that no other mention has, and points at the rest. */
function splitPieces(mention: TrainingMention, all: TrainingMention[]): { own: Span; context: Span[] } {
  const pieces = piecesOf(mention);
  const isShared = (piece: Span) =>
    all.some((other) => other !== mention && piecesOf(other).some((one) => overlaps(one, piece)));
  const own = (pieces.length > 1 && pieces.find((piece) => !isShared(piece))) || pieces[0];
  return { own, context: mention.context ?? pieces.filter((piece) => piece !== own) };
}

/** Where the text has a drug's dose, nearest to its name. */
function placeOfDose(text: string, { dose, start, end }: LabelledMention): Span[] {
  if (!dose) return [];
  const [before, after] = [text.lastIndexOf(dose, start), text.indexOf(dose, end)];
  const at = after >= 0 && (before < 0 || after - end <= start - before - dose.length) ? after : before;
  return at < 0 ? [] : [{ start: at, end: at + dose.length }];
}

function labelOf(mention: LabelledMention, attribute: Attribute): unknown {
  if (attribute !== 'certainty') return mention[attribute];
  if (mention.hypothetical) return 'hypothetical';
  return mention.uncertain === undefined ? undefined : mention.uncertain ? 'uncertain' : 'certain';
}

/** Each word's label for `spans` and for `serious`, or -1 where it is not known. Of overlapping mentions, the shorter wins. */
function labelWords(mentions: Placed[], count: number): Record<'spans' | 'serious', Int8Array> {
  const [spans, serious] = [new Int8Array(count), new Int8Array(count)];
  const size = ({ words, isLoose }: Placed) => (isLoose ? count + 1 : words.end - words.first);
  for (const { words, kind = 'finding', isClass, isSerious, isLoose } of mentions.toSorted(
    (a, b) => size(b) - size(a),
  )) {
    const tag = LABELS.spans.indexOf(`B-${isClass ? 'drug-class' : kind}`);
    spans.fill(isLoose ? -1 : tag + 1, words.first, words.end);
    if (!isLoose) spans[words.first] = tag;
    serious.fill(isSerious === undefined ? -1 : Number(isSerious), words.first, words.end);
  }
  return { spans, serious };
}

function targetsIn(
  window: Window,
  mentions: Placed[],
  labels: ReturnType<typeof labelWords>,
  isPartial = false,
): TrainingWindow['targets'] {
  const { from, to } = window;
  const targets = Object.fromEntries([...CLASSIFIERS, ...POINTERS].map((name) => [name, [] as Target[]]));
  const rowsOf = ({ first, end }: WordRange) =>
    wordsIn({ first: Math.max(first, from) - from, end: Math.min(end, to) - from });
  const everyRow = rowsOf({ first: from, end: to });
  for (const name of isPartial ? (['spans'] as const) : (['spans', 'serious'] as const)) {
    for (const row of everyRow) {
      const column = labels[name][from + row];
      if (column >= 0)
        targets[name].push({ row, column, weight: isPartial && column === 0 ? PARTIAL_WEIGHT : 1 });
    }
  }

  const drugRows = mentions.flatMap(({ kind, words }) => (kind === 'drug' ? rowsOf(words) : []));
  for (const mention of mentions.filter(
    ({ words }) => words.first >= window.first && words.first < window.last,
  )) {
    const rows = rowsOf(mention.words);
    for (const attribute of ATTRIBUTES) {
      const column = (ATTRIBUTE_LABELS[attribute] as readonly unknown[]).indexOf(labelOf(mention, attribute));
      if (column >= 0)
        targets[attribute].push(...rows.map((row) => ({ row, column, weight: 1 / rows.length })));
    }
    for (const [pointer, ranges] of Object.entries(mention.pointsAt)) {
      const linked = new Set(ranges.flatMap(rowsOf));
      const columns = (pointer === 'drugs' ? drugRows : everyRow).filter((column) => !rows.includes(column));
      for (const column of columns)
        targets[pointer].push({ row: rows[0], column, weight: Number(linked.has(column)) });
    }
  }
  return targets as TrainingWindow['targets'];
}

export async function trainingWindows(
  { text, mentions, isPartial }: TrainingPost,
  format: SequenceFormat,
): Promise<TrainingWindow[]> {
  const clean = new CleanText(text);
  const pieces = mentions.map((mention) => splitPieces(mention, mentions));
  const cuts = new Set(pieces.flatMap(({ own }) => Object.values(clean.fromOriginal(own))));
  const { words, windows } = await annotatorWindows(clean.text, format, cuts);
  const rangeOf = (span: Span) => wordsOver(words, clean.fromOriginal(span));
  const placed = mentions.map((mention, index): Placed => {
    const { kind, drugs, isLoose } = mention;
    const pointsAt =
      kind === 'drug'
        ? { ...('dose' in mention && { dose: placeOfDose(text, mention).map(rangeOf) }) }
        : {
            ...(drugs && { drugs: drugs.map((drug) => rangeOf(pieces[drug].own)) }),
            ...(!isLoose &&
              (mention.context || mention.parts) && { context: pieces[index].context.map(rangeOf) }),
          };
    return { ...mention, words: rangeOf(pieces[index].own), pointsAt };
  });
  const readable = placed.filter(({ words }) => words.first < words.end);
  const labels = labelWords(readable, words.length);
  return windows.map((window) => ({ ...window, targets: targetsIn(window, readable, labels, isPartial) }));
}

/** A head for which no window has a target takes no part in the step. */
export function packTrainingWindows(windows: TrainingWindow[]): Batch<AnnotatorHeads> {
  const { tokens, words } = packWindows(windows);
  const targets = [...CLASSIFIERS, ...POINTERS].flatMap((name) => {
    let rows = 0;
    const labels = windows.flatMap(({ starts, targets }) => {
      rows += starts.length;
      return targets[name].map((target) => ({ ...target, row: rows - starts.length + target.row }));
    });
    return labels.length > 0 ? [[name, { ...words, ...packLabels(labels) }]] : [];
  });
  return { tokens, targets: Object.fromEntries(targets) };
}
