import { type Source, sourceName } from '../../data/bytes.js';
import { textsOf } from '../../data/phrases.js';
import type { ColumnOptions } from '../../data/tables/column-options.js';
import type { TableFormat } from '../../data/tables/format.js';
import { outputFormat, type Target, writeRows } from '../../data/tables/output.js';
import type { TextAt } from '../../data/tables/row.js';
import { extendTable, writeTable } from '../../data/tables/write.js';
import type { Prediction, PredictOptions } from '../../index.js';
import { LIMITS, requireLength } from '../../limits.js';
import { parseOptions } from '../../options.js';
import { inShards } from '../../queue/shards.js';
import { predictSchema } from '../../tasks/shared/prediction.js';
import { type Context, split, wrongCall } from '../context.js';
import { labellerTask, openPredictor, PREDICTOR_FLAGS, type PredictorFlags } from '../models.js';
import { predictLabels } from '../predict-labels.js';
import { addedColumns, fhirOf, predictionsText } from '../predictions.js';
import { checkResultFile } from '../result-file.js';
import { counted, grouped } from '../text.js';
import { placeIn, probeOf, type QueueFlags, type Remote, remoteOf, takeQueue } from '../workers.js';

interface ResultFlags {
  input?: string;
  output?: string;
  format?: TableFormat;
  json?: boolean;
  fhir?: boolean;
}

type PredictFlags = ResultFlags & PredictOptions & ColumnOptions & PredictorFlags & QueueFlags;
type Texts = AsyncIterable<TextAt> | TextAt[];

/** A model in this process, or the workers' own. */
interface Engine extends AsyncDisposable {
  predict(phrase: string, options: PredictOptions): Promise<Prediction>;
  predictRows(rows: AsyncIterable<TextAt>): AsyncIterable<Prediction>;
}

export const ANSWER_FLAGS = ['topK', 'minConfidence', 'exactMatch', 'types', 'subtree'] as const;
/** Readable text is aligned a page at a time, which keeps memory flat. */
const PAGE = 500;

/** Where the table of phrases is, unless they are arguments. */
export function sourceOf({ streams }: Context, phrases: string[], input?: string): Source | undefined {
  if (phrases.length > 0) {
    if (input === undefined) return undefined;
    throw wrongCall('Give phrases or --input, not both.');
  }
  if (input === undefined && streams.stdin.isTTY) {
    throw wrongCall('Give a phrase in quotes, or a file of them as --input.');
  }
  return input === undefined || input === '-' ? streams.stdin : input;
}

async function openEngine(
  context: Context,
  path: string,
  flags: PredictorFlags,
  options: PredictOptions,
): Promise<Engine> {
  const model = await openPredictor(context, path, flags);
  return {
    predict: (phrase, given) => model.predict(phrase, given),
    predictRows: (rows) => model.predictStream(rows, { ...options, signal: context.progress.signal }),
    [Symbol.asyncDispose]: () => model.dispose(),
  };
}

function remoteEngine(remote: Remote, options: PredictOptions, source?: Source): Engine {
  parseOptions('predict', predictSchema, options);
  return {
    ...probeOf(remote),
    async *predictRows(rows) {
      const answered = inShards<TextAt, Prediction>(rows, {
        ...remote,
        task: 'normalize',
        verb: 'predict',
        options,
        inputOf: ({ text }) => text,
        placeOf: (first, last) => placeIn(source, first.line, last.line),
      });
      for await (const [, prediction] of answered) yield prediction;
    },
    async [Symbol.asyncDispose]() {},
  };
}

/** Predicts in order, shows how far it is, and counts the statuses. */
class Job {
  readonly #statuses = new Map<string, number>();
  readonly #context: Context;
  readonly #model: Engine;
  readonly #file?: string;
  #done = 0;

  constructor(context: Context, model: Engine, source?: Source) {
    this.#context = context;
    this.#model = model;
    this.#file = source && sourceName(source);
  }

  async *map<Result>(texts: Texts, convert: (prediction: Prediction) => Result): AsyncIterable<Result> {
    for await (const prediction of this.#model.predictRows(this.#checked(texts))) {
      const done = ++this.#done;
      this.#statuses.set(prediction.status, (this.#statuses.get(prediction.status) ?? 0) + 1);
      this.#context.reporter.advance({ name: 'Predicting', detail: counted(done, 'row'), done });
      yield convert(prediction);
    }
  }

  sumUp(file?: string): void {
    const { reporter } = this.#context;
    if (this.#done === 0) reporter.notice('warning', 'The input has no rows, so nothing was predicted.');
    else if (file !== undefined) {
      const counts = [...this.#statuses].map(([status, count]) => `${grouped(count)} ${status}`);
      reporter.notice('info', `Wrote ${counted(this.#done, 'row')} to ${file}: ${counts.join(', ')}.`);
    }
  }

  async *#checked(texts: Texts): AsyncIterable<TextAt> {
    for await (const { text, line } of texts) {
      requireLength(text, this.#file ? `${this.#file}:${line}: the phrase` : `Phrase ${line}`);
      yield { text, line };
    }
  }
}

async function printText(context: Context, job: Job, texts: Texts, allCandidates: boolean): Promise<void> {
  const page: Prediction[] = [];
  const flush = () => context.print(predictionsText(page.splice(0), allCandidates));
  for await (const length of job.map(texts, (prediction) => page.push(prediction))) {
    if (length === PAGE) await flush();
  }
  if (page.length > 0) await flush();
}

/** Whether the model's concepts have MedDRA's levels. The header is written before the first prediction. */
export async function hasTerms(model: {
  predict(phrase: string, options: PredictOptions): Promise<Prediction>;
}): Promise<boolean> {
  const { candidates } = await model.predict('pain', { topK: LIMITS.topK });
  return candidates.some(({ concept }) => concept.levels);
}

export async function predictCommand(context: Context, path: string, phrases: string[], flags: PredictFlags) {
  const [queue, { input, output, format, json, fhir, ...others }] = takeQueue(
    context,
    flags,
    phrases.length === 0,
  );
  const [modelFlags, rest] = split(others, PREDICTOR_FLAGS);
  const [answerFlags, columnFlags] = split(rest, ANSWER_FLAGS);
  const tableOptions = { ...columnFlags, ...context.progress, format };
  const source = sourceOf(context, phrases, input);
  const file = output === '-' ? undefined : output;
  const target: Target = file ?? context.results();
  const onTerminal = file === undefined && context.streams.stdout.isTTY;
  if (onTerminal && format === 'xlsx') throw wrongCall('A terminal cannot show a workbook. Give --output.');
  if (!json && !fhir) outputFormat(target, format);
  else if (file !== undefined && /\.(csv|tsv|xlsx)$/i.test(file)) {
    throw wrongCall(`${json ? '--json' : '--fhir'} writes JSON Lines. End the output's name with .jsonl.`);
  }
  await checkResultFile(file ?? context.streams.stdout, source);
  const remote = queue && remoteOf(queue, path, modelFlags);
  const isForPeople = !format && file === undefined && (!source || onTerminal);
  const task = await labellerTask(path);
  if (task && fhir) throw wrongCall('--fhir is for a model of concepts. Use --json.');
  if (task) {
    const style = json ? 'json' : isForPeople ? 'text' : 'table';
    return predictLabels(
      context,
      { task, path, texts: phrases, source, target, style, format, remote },
      others,
    );
  }
  if ('firstColumn' in others || 'secondColumn' in others)
    throw wrongCall('This model takes phrases, not pairs. Use --text-column.');

  await using model = remote
    ? remoteEngine(remote, answerFlags, source)
    : await openEngine(context, path, modelFlags, answerFlags);
  const job = new Job(context, model, source);
  const texts = source ? textsOf(source, tableOptions) : phrases.map((text, at) => ({ text, line: at + 1 }));
  if (json || fhir) {
    const rows = job.map(texts, (prediction) => ({
      cells: [],
      json: JSON.stringify(fhir ? fhirOf(prediction) : prediction),
    }));
    await writeRows(target, { format: 'jsonl', signal: context.progress.signal }, [], rows);
  } else if (isForPeople) {
    await printText(context, job, texts, answerFlags.topK !== undefined);
  } else {
    const columns = addedColumns({ hasTerms: await hasTerms(model) });
    const names = Object.keys(columns);
    const cellsOf = (prediction: Prediction) => names.map((name) => columns[name](prediction));
    if (source) await extendTable(source, target, tableOptions, names, (cells) => job.map(cells, cellsOf));
    else {
      const rows = job.map(texts, (prediction) => [prediction.text, ...cellsOf(prediction)]);
      await writeTable(target, tableOptions, ['text', ...names], rows);
    }
  }
  job.sumUp(file);
}
