import { type ColumnOptions, type Example, readExamples, tableOptionsShape } from '../../../data/examples.js';
import { itemTexts, type Phrases, textsOf } from '../../../data/phrases.js';
import { phraseTableOptions } from '../../../data/tables/column-options.js';
import { findExampleColumns } from '../../../data/tables/columns.js';
import { cellAt } from '../../../data/tables/row.js';
import { openTable } from '../../../data/tables/table.js';
import { dataError, invalidCall } from '../../../errors.js';
import { inform, warn } from '../../../io/notices.js';
import { numbered } from '../../../io/pace.js';
import { LIMITS, limitError, requireLength } from '../../../limits.js';
import { describe, isIterable, parseOptions, progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import { predictInSteps } from '../../shared/base-model.js';
import type { Examples } from '../../shared/options.js';
import { type Prediction, type PredictOptions, predictSchema } from '../../shared/prediction.js';
import { type Interval, pairedInterval } from '../predict/intervals.js';
import { EVALUATION_STEP, Predictor } from '../predict/predictor.js';

/** The options of `predict` apply to both models. `topK` is 1 by default. */
export interface CompareOptions extends PredictOptions, ColumnOptions, ProgressOptions {}

/** A row that two models treat differently. */
export interface Change {
  line: number;
  text: string;
  /** The labelled ids, where the data has labels. Empty for "no concept". */
  expected?: string[];
  before: Prediction;
  after: Prediction;
}

export interface Comparison {
  /** The rows that were compared. */
  examples: number;
  /** The rows that only `after` has right, as `accuracy` counts them. Empty without labels. */
  fixed: Change[];
  /** The rows that only `before` has right. */
  broken: Change[];
  /** The other rows whose answer differs: it is another concept, or only one of the models gives one. */
  changed: Change[];
  /** Each model's accuracy, as `evaluate` gives it. `null` without labels. */
  accuracy: { before: number; after: number } | null;
  /** The paired 95% interval of the gain in accuracy. If it is all above 0, `after` is better. `null` without labels. */
  interval: Interval | null;
}

export const compareSchema = predictSchema.extend({
  topK: predictSchema.shape.topK.unwrap().default(1),
  ...tableOptionsShape,
  ...progressOptionsShape,
});

type Row = Pick<Change, 'line' | 'text' | 'expected'>;

/** A column such as `category` may look like labels, so it counts only if it has an id that a model knows. */
async function hasLabels(file: string, models: Predictor[], options: CompareOptions): Promise<boolean> {
  if (options.conceptColumn !== undefined) return true;
  const quiet = { ...options, onProgress: undefined };
  await using table = await openTable(file, phraseTableOptions(quiet));
  const columns = await findExampleColumns(table, table.sample, quiet).catch(() => undefined);
  const isKnown = (id: string) => models.some((model) => model.concept(id.trim()));
  const idsIn = (cell: string) => [...cell.split('|'), ...(cell.match(/[\w:-]+/g) ?? [])];
  return !!columns && table.sample.some((row) => idsIn(cellAt(row, columns.concept)).some(isKnown));
}

async function collect<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  name: string,
  signal?: AbortSignal,
) {
  const all: Item[] = [];
  for await (const [item, count] of numbered(items, signal)) {
    if (count > LIMITS.comparedRows)
      throw limitError(`${name} has too many rows to compare`, LIMITS.comparedRows, 'Give a sample of them.');
    all.push(item);
  }
  return all;
}

async function readRows(
  data: Examples | Phrases,
  models: Predictor[],
  options: CompareOptions,
): Promise<Row[]> {
  const { signal } = options;
  const name = typeof data === 'string' ? data : 'the data';
  const source =
    typeof data === 'string' ? data : await collect<Example | { text: string } | string>(data, name, signal);
  const isLabelled =
    typeof source === 'string'
      ? await hasLabels(source, models, options)
      : source.some((item) => Object(item).concept !== undefined);
  let rows: Iterable<Row> | AsyncIterable<Row>;
  if (isLabelled) {
    const { examples } = await readExamples(source as Examples, { ...options, set: 'test' });
    rows = examples.map(({ line, text, concepts }) => ({ line, text, expected: concepts }));
  } else {
    inform(options, `Found no labels in ${name} that the models know, so only changed answers are listed.`);
    rows = typeof source === 'string' ? textsOf(source, options) : itemTexts(source, name, signal);
  }
  const filled = (await collect(rows, name, signal)).filter(({ text }) => text.trim() !== '');
  if (filled.length === 0) throw dataError(name, undefined, 'found no phrases. Give at least one.');
  for (const { text, line } of filled) requireLength(text, `${name}:${line}: the phrase`);
  const unknown = filled.filter(({ expected }) =>
    expected?.some((id) => models.some((one) => !one.concept(id))),
  );
  if (unknown.length > 0) {
    const cause = `a model lacks this row's concept, and so cannot get it right. Such rows: ${unknown.length}.`;
    warn(options, `${name}:${unknown[0].line}: ${cause}`);
  }
  return filled;
}

function isRight(model: Predictor, { concept, candidates }: Prediction, expected: string[]): boolean {
  if (expected.length === 0) return concept === null;
  return candidates.length > 0 && expected.some((id) => model.concept(id)?.id === candidates[0].concept.id);
}

export async function compare(
  before: Predictor,
  after: Predictor,
  data: Examples | Phrases,
  options?: CompareOptions,
): Promise<Comparison> {
  const parsed = parseOptions('compare', compareSchema, options);
  const models = [before, after];
  if (!models.every((model) => model instanceof Predictor))
    throw invalidCall('compare', 'expected two models from train or load, and then the data.');
  if (!(typeof data === 'string' ? data : isIterable(data)))
    throw invalidCall('compare', `expected a path or an iterable as the data, but got ${describe(data)}.`);
  const rows = await readRows(data, models, parsed);

  const answerOptions = predictSchema.strip().parse(parsed);
  const [fixed, broken, changed]: Change[][] = [[], [], []];
  const wasRight = await predictInSteps(rows, EVALUATION_STEP, parsed, async (some) => {
    const texts = some.map(({ text }) => text);
    const [old, next] = await Promise.all(models.map((model) => model.predict(texts, answerOptions)));
    return some.map((row, at) => {
      const change = { ...row, before: old[at], after: next[at] };
      const [was, is] = row.expected
        ? [isRight(before, old[at], row.expected), isRight(after, next[at], row.expected)]
        : [];
      if (was !== is) (is ? fixed : broken).push(change);
      else if (old[at].concept?.id !== next[at].concept?.id) changed.push(change);
      return was;
    });
  });

  const lists = { examples: rows.length, fixed, broken, changed };
  if (!rows[0].expected) return { ...lists, accuracy: null, interval: null };
  const right = wasRight.filter(Boolean).length;
  return {
    ...lists,
    accuracy: { before: right / rows.length, after: (right + fixed.length - broken.length) / rows.length },
    interval: pairedInterval(fixed.length, broken.length, rows.length),
  };
}
