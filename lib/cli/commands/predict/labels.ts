// `predict` for taggers and classifiers of pairs.
import { type Source, sourceName } from '../../../data/bytes.js';
import { findPairColumns, openPairTable, type PairColumnOptions } from '../../../data/pair-columns.js';
import { textsOf } from '../../../data/phrases.js';
import type { Cell } from '../../../data/tables/cell.js';
import type { ColumnOptions } from '../../../data/tables/column-options.js';
import type { TableFormat } from '../../../data/tables/format.js';
import type { Target } from '../../../data/tables/output.js';
import { cellAt } from '../../../data/tables/row.js';
import { checkedRows } from '../../../data/tables/row-checks.js';
import { writeTable } from '../../../data/tables/write.js';
import type { Pair, PairPrediction, TagPrediction } from '../../../index.js';
import { requireDocumentLength, requireLength } from '../../../limits.js';
import type { ProgressOptions } from '../../../progress.js';
import { inShards } from '../../../queue/shards.js';
import { Tagger } from '../../../tasks/tag/index.js';
import type { Context } from '../../context.js';
import { refuseFlags, split, usageError } from '../../flags/values.js';
import { LOAD_FLAGS, openLabeller, type PredictorFlags } from '../../shared/models.js';
import { rounded } from '../../shared/predictions.js';
import { writeJsonLines } from '../../shared/results.js';
import { placeIn, type RemoteModel } from '../../shared/workers.js';
import { align, counted, excerpt, percent, printable } from '../../terminal/text.js';

type Flags = PredictorFlags & ColumnOptions & PairColumnOptions;
type Result = (TagPrediction | PairPrediction) & { id?: number };

interface Request {
  task: 'tag' | 'pairs';
  path: string;
  texts: string[];
  source?: Source;
  target: Target;
  /** `'text'` is the readable form for a terminal. */
  style: 'text' | 'json' | 'table';
  format?: TableFormat;
  remote?: RemoteModel;
}

const TABLE_FLAGS = ['delimiter', 'encoding', 'sheet', 'header'];
const COLUMN_FLAGS = { tag: ['textColumn'], pairs: ['firstColumn', 'secondColumn'] };
const COLUMNS = {
  tag: ['line', 'text', 'entity', 'type', 'start', 'end', 'confidence'],
  pairs: ['line', 'first', 'second', 'label', 'confidence', 'truncated'],
};

async function* textsIn({ texts, source }: Request, options: Flags & ProgressOptions) {
  if (!source) {
    yield* texts.map((text, at) => ({ id: at + 1, text }));
    return;
  }
  for await (const { text, line } of textsOf(source, options)) {
    requireDocumentLength(text, `${sourceName(source)}:${line}: the text`);
    yield { id: line, text };
  }
}

async function* pairsIn({ texts, source }: Request, options: Flags & ProgressOptions) {
  if (!source) {
    yield { id: 1, first: texts[0], second: texts[1] };
    return;
  }
  const table = await openPairTable(source, options);
  try {
    if (table.sample.length === 0) return;
    const { first, second } = findPairColumns(table, options, false);
    for await (const row of checkedRows(table, [first, second], options)) {
      for (const column of [first, second])
        requireLength(cellAt(row, column), `${table.name}:${row.line}: a text`);
      yield { id: row.line, first: cellAt(row, first), second: cellAt(row, second) };
    }
  } finally {
    await table.close();
  }
}

/** A row for each entity, and one for a text that has none. */
function rowsOf(result: Result): Cell[][] {
  const line = result.id ?? null;
  if ('label' in result)
    return [[line, result.first, result.second, result.label, rounded(result.confidence), result.truncated]];
  const found = result.entities.map(({ text, type, start, end, confidence }) => [
    text,
    type,
    start,
    end,
    rounded(confidence),
  ]);
  return (found.length > 0 ? found : [Array(5).fill(null)]).map((cells) => [line, result.text, ...cells]);
}

function linesOf(result: Result): string[] {
  if ('label' in result) {
    return [
      `${excerpt(result.first)}  |  ${excerpt(result.second)}  ${printable(result.label)}  ${percent(result.confidence)}`,
    ];
  }
  const rows = result.entities.map(({ text, type, start, end, confidence }) => [
    `  ${excerpt(text)}`,
    printable(type),
    `${start}-${end}`,
    percent(confidence),
  ]);
  return [excerpt(result.text, 100), ...(rows.length > 0 ? align(rows, [2, 3]) : ['  no entities'])];
}

const flagsFor = ({ task }: Request) => [...TABLE_FLAGS, ...COLUMN_FLAGS[task]];

async function* labelHere(context: Context, request: Request, flags: Flags): AsyncIterable<Result> {
  const { signal } = context.progress;
  await using model = await openLabeller(context, request.path, request.task, flags, flagsFor(request));
  const options = { ...split(flags, LOAD_FLAGS)[1], ...context.progress };
  yield* model instanceof Tagger
    ? model.predictStream(textsIn(request, options), { signal })
    : model.predictStream(pairsIn(request, options), { signal });
}

async function* labelOnWorkers(
  context: Context,
  request: Request,
  flags: Flags,
  remote: RemoteModel,
): AsyncIterable<Result> {
  const { task, source } = request;
  const { precision, ...reading } = flags;
  refuseFlags(reading, 'is not for this model. Leave it out.', flagsFor(request));
  const items = (task === 'tag' ? textsIn : pairsIn)(request, { ...reading, ...context.progress });
  const labelled = inShards<{ id: number } & ({ text: string } | Pair), Result>(items, {
    ...remote,
    task,
    verb: 'predict',
    options: {},
    inputOf: (item) => ('text' in item ? item.text : { first: item.first, second: item.second }),
    placeOf: (first, last) => placeIn(source, first.id, last.id),
  });
  for await (const [{ id }, result] of labelled) yield { id, ...result };
}

export async function predictLabels(context: Context, request: Request, flags: Flags): Promise<void> {
  const { task, source, target, style, format, remote } = request;
  const { signal } = context.progress;
  if (task === 'pairs' && !source && request.texts.length !== 2)
    throw usageError('Give the two texts of one pair, or a table of pairs as --input.');
  const results = remote
    ? labelOnWorkers(context, request, flags, remote)
    : labelHere(context, request, flags);
  let done = 0;
  async function* each<Row>(convert: (result: Result) => Row[]): AsyncIterable<Row> {
    for await (const result of results) {
      context.reporter.showBar({ name: 'Predicting', detail: counted(++done, 'row'), done });
      yield* convert(result);
    }
  }
  if (style === 'text')
    for await (const lines of each((result) => [linesOf(result)])) await context.print(lines);
  else if (style === 'table') await writeTable(target, { format, signal }, COLUMNS[task], each(rowsOf));
  else
    await writeJsonLines(
      target,
      each(({ id, ...result }) => [result]),
      signal,
    );
  if (done === 0) context.reporter.notice('warning', 'The input has no rows, so nothing was predicted.');
  else if (typeof target === 'string')
    context.reporter.notice('info', `Wrote the results of ${counted(done, 'row')} to ${target}.`);
}
