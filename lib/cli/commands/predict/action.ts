import { type Source, sourceName } from '../../../data/bytes.js';
import { textsOf } from '../../../data/phrases.js';
import type { ColumnOptions } from '../../../data/tables/column-options.js';
import type { TableFormat } from '../../../data/tables/format.js';
import { outputFormat, type Target } from '../../../data/tables/output.js';
import type { TextAt } from '../../../data/tables/row.js';
import { extendTable, writeTable } from '../../../data/tables/write.js';
import type { Prediction, PredictOptions, Terminology } from '../../../index.js';
import { requireLength } from '../../../limits.js';
import { parseOptions } from '../../../options.js';
import { inShards } from '../../../queue/shards.js';
import { type ModelTraits, traitsOf } from '../../../queue/traits.js';
import { predictSchema } from '../../../tasks/index.js';
import type { Context } from '../../context.js';
import { split, usageError } from '../../flags/values.js';
import { type CrosswalkFlags, type Linking, takeCrosswalk } from '../../shared/crosswalk.js';
import { labellerTask, openPredictor, PREDICTOR_FLAGS, type PredictorFlags } from '../../shared/models.js';
import { ANSWER_FLAGS, addedColumns } from '../../shared/predictions.js';
import { reasonText } from '../../shared/reasons.js';
import { checkResultFile, inputOf, type ResultFlags, writeJsonLines } from '../../shared/results.js';
import {
  placeIn,
  type QueueFlags,
  type RemoteModel,
  remoteModelOf,
  remoteTraits,
  takeQueue,
} from '../../shared/workers.js';
import { counted, grouped } from '../../terminal/text.js';
import { predictLabels } from './labels.js';
import { fhirOf, predictionsText } from './output.js';

type PredictFlags = ResultFlags<TableFormat> &
  PredictOptions &
  ColumnOptions &
  PredictorFlags &
  CrosswalkFlags &
  QueueFlags;
type Texts = AsyncIterable<TextAt> | TextAt[];

/** Runs the model, either in this process or on workers. */
interface Backend extends AsyncDisposable {
  /** Absent where the model is on workers. */
  terminology?: Terminology;
  traits(): Promise<ModelTraits>;
  predictRows(rows: AsyncIterable<TextAt>): AsyncIterable<Prediction>;
}

/** Readable text is aligned a page at a time, which keeps memory flat. */
const PAGE_ROWS = 500;

async function openBackend(
  context: Context,
  path: string,
  flags: PredictorFlags,
  options: PredictOptions,
): Promise<Backend> {
  const model = await openPredictor(context, path, flags);
  return {
    terminology: model.terminology,
    traits: async () => traitsOf(model),
    predictRows: (rows) => model.predictStream(rows, { ...options, signal: context.progress.signal }),
    [Symbol.asyncDispose]: () => model.dispose(),
  };
}

function remoteBackend(remote: RemoteModel, options: PredictOptions, source?: Source): Backend {
  parseOptions('predict', predictSchema, options);
  return {
    traits: () => remoteTraits(remote),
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

/** Predicts in order, shows progress, and counts the statuses. */
class PredictionRun {
  readonly #statuses = new Map<string, number>();
  readonly #context: Context;
  readonly #model: Backend;
  readonly #linking: Linking;
  readonly #file?: string;
  #done = 0;
  #unread = 0;

  constructor(context: Context, model: Backend, linking: Linking, source?: Source) {
    this.#context = context;
    this.#model = model;
    this.#linking = linking;
    this.#file = source && sourceName(source);
  }

  async *map<Result>(texts: Texts, convert: (prediction: Prediction) => Result): AsyncIterable<Result> {
    for await (const prediction of this.#model.predictRows(this.#checked(texts))) {
      const done = ++this.#done;
      if (prediction.unsupportedLanguage) this.#unread++;
      this.#statuses.set(prediction.status, (this.#statuses.get(prediction.status) ?? 0) + 1);
      this.#context.reporter.showBar({ name: 'Predicting', detail: counted(done, 'row'), done });
      yield convert(this.#linking.link(prediction));
    }
  }

  summarize(file?: string): void {
    const { reporter } = this.#context;
    if (this.#done === 0) reporter.notice('warning', 'The input has no rows, so nothing was predicted.');
    else if (file !== undefined) {
      const counts = [...this.#statuses].map(([status, count]) => `${grouped(count)} ${status}`);
      reporter.notice('info', `Wrote ${counted(this.#done, 'row')} to ${file}: ${counts.join(', ')}.`);
    }
    if (this.#unread > 0)
      reporter.notice(
        'warning',
        `Not English, and so not coded: ${grouped(this.#unread)} of ${counted(this.#done, 'phrase')}.`,
      );
  }

  async *#checked(texts: Texts): AsyncIterable<TextAt> {
    for await (const { text, line } of texts) {
      requireLength(text, this.#file ? `${this.#file}:${line}: the phrase` : `Phrase ${line}`);
      yield { text, line };
    }
  }
}

async function printText(
  context: Context,
  run: PredictionRun,
  texts: Texts,
  allCandidates: boolean,
): Promise<void> {
  const page: Prediction[] = [];
  const flush = () => context.print(predictionsText(page.splice(0), allCandidates));
  for await (const length of run.map(texts, (prediction) => page.push(prediction))) {
    if (length === PAGE_ROWS) await flush();
  }
  if (page.length > 0) await flush();
}

export async function action(context: Context, path: string, phrases: string[], flags: PredictFlags) {
  const [crosswalk, unlinked] = takeCrosswalk(context, flags);
  const [queue, { input, output, format, json, fhir, ...others }] = takeQueue(
    context,
    unlinked,
    phrases.length === 0,
  );
  const [modelFlags, rest] = split(others, PREDICTOR_FLAGS);
  const [answerFlags, columnFlags] = split(rest, ANSWER_FLAGS);
  const tableOptions = { ...columnFlags, ...context.progress, format };
  const source = inputOf(context, phrases, input);
  const file = output === '-' ? undefined : output;
  const target: Target = file ?? context.results();
  const onTerminal = file === undefined && context.streams.stdout.isTTY;
  if (onTerminal && format === 'xlsx') throw usageError('A terminal cannot show a workbook. Give --output.');
  if (!json && !fhir) outputFormat(target, format);
  else if (file !== undefined && /\.(csv|tsv|xlsx)$/i.test(file)) {
    throw usageError(`${json ? '--json' : '--fhir'} writes JSON Lines. End the output's name with .jsonl.`);
  }
  await checkResultFile(file ?? context.streams.stdout, source, ...crosswalk.files);
  const remote = queue && remoteModelOf(queue, path, modelFlags);
  const isReadable = !format && file === undefined && (!source || onTerminal);
  const task = await labellerTask(path);
  if (task && fhir) throw usageError('--fhir is for a model of concepts. Use --json.');
  if (fhir) crosswalk.refuse('is for tables, JSON Lines and text. Leave --fhir out.');
  if (task) {
    crosswalk.refuse('is for a model of concepts. Leave it out.');
    const style = json ? 'json' : isReadable ? 'text' : 'table';
    return predictLabels(
      context,
      { task, path, texts: phrases, source, target, style, format, remote },
      others,
    );
  }
  if ('firstColumn' in others || 'secondColumn' in others)
    throw usageError('This model takes phrases, not pairs. Use --text-column.');

  await using model = remote
    ? remoteBackend(remote, answerFlags, source)
    : await openBackend(context, path, modelFlags, answerFlags);
  const linking = await crosswalk.open(model.terminology);
  const run = new PredictionRun(context, model, linking, source);
  const texts = source ? textsOf(source, tableOptions) : phrases.map((text, at) => ({ text, line: at + 1 }));
  if (json || fhir) {
    const lines = run.map(texts, (prediction) => (fhir ? fhirOf(prediction) : prediction));
    await writeJsonLines(target, lines, context.progress.signal);
  } else if (isReadable) {
    await printText(context, run, texts, answerFlags.topK !== undefined);
  } else {
    const columns = addedColumns(await model.traits());
    if (answerFlags.explain) columns.why = reasonText;
    const names = Object.keys(Object.assign(columns, linking.columns));
    const cellsOf = (prediction: Prediction) => names.map((name) => columns[name](prediction));
    if (source) await extendTable(source, target, tableOptions, names, (cells) => run.map(cells, cellsOf));
    else {
      const rows = run.map(texts, (prediction) => [prediction.text, ...cellsOf(prediction)]);
      await writeTable(target, tableOptions, ['text', ...names], rows);
    }
  }
  run.summarize(file);
}
