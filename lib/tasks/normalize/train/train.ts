import { invalidOption, msg, option } from '../../../errors.js';
import { inform } from '../../../io/notices.js';
import { requireMemoryForIndex } from '../../../model/concept-index.js';
import { Encoder } from '../../../model/encoder.js';
import { openPretrained } from '../../../pretrained/index.js';
import { TrainingRun } from '../../../training/run.js';
import { hashItems, type RunIdentity, withEncoder } from '../../../training/run-identity.js';
import { MODEL_FOLDER, originOf } from '../../shared/store.js';
import { fitCalibrations, MIN_CALIBRATION_SAMPLES } from '../calibrate/calibrate.js';
import { describeLending, type LentTexts, lendTexts } from '../lending.js';
import { Model } from '../model.js';
import type { ModelState } from '../state.js';
import { finishModel } from '../store/store.js';
import { readBackground } from './background.js';
import { readTrainingData, type TrainingData } from './data.js';
import { fit, sampleOutOfFold } from './fit.js';
import {
  headKindFor,
  MEDICAL_ENCODER,
  parseTrainOptions,
  resolveTrainOptions,
  type TrainOptions,
  type TrainSettings,
} from './options.js';
import { suitsAnnotator } from './suits-annotator.js';

function isOutOfFold({ maxErrorRate, validation }: TrainOptions): boolean {
  return maxErrorRate !== undefined && !validation;
}

/** The identity leaves out the settings that only judge the finished model, so those may change before a run resumes. */
async function identityOf(
  options: TrainOptions,
  data: TrainingData,
  { exactMatch, minConfidence, foldCount, lend, balance, ...settings }: TrainSettings,
  holdsOutLast: boolean,
): Promise<RunIdentity> {
  const inputs = {
    data: data.hashes.dataHash,
    validationData: data.hashes.validationHash,
    terminology: await hashItems(data.catalog.concepts, undefined, options.signal),
    lendingExceptions: options.lendExcept && (await hashItems(options.lendExcept)),
  };
  const outOfFold = isOutOfFold(options) && { foldCount, maxErrorRate: 'given' };
  return {
    task: 'normalize',
    inputs,
    options: {
      ...settings,
      ...outOfFold,
      ...(lend && { lend }),
      ...(balance && { balance }),
      ...(holdsOutLast && { holdsOutLast }),
    },
  };
}

/** A run that is carried on keeps what it began with, also where that was the default of an earlier release. */
function withDefaultsOf(unfinished: RunIdentity | undefined, options: TrainOptions): TrainOptions {
  if (unfinished?.task !== 'normalize') return options;
  const beganOnMinilm = unfinished.inputs.encoder?.startsWith('sentence-transformers/all-MiniLM-L6-v2@');
  return {
    ...(beganOnMinilm && { encoder: 'minilm' }),
    ...(unfinished.options.holdout === 0.1 && { holdout: 0.1 }),
    lend: unfinished.options.lend === true,
    balance: unfinished.options.balance === true,
    ...options,
  };
}

async function lendTo({ catalog, phrases }: TrainingData, options: TrainOptions): Promise<LentTexts> {
  const labelled = new Set(phrases.map(({ key }) => key));
  const { lendExcept: except = [], signal } = options;
  const unknown = except.find((id) => catalog.indexOf(id) === undefined);
  if (unknown !== undefined)
    throw invalidOption('train', 'lendExcept', `'${unknown}' is not a live concept.`);
  const lent = await lendTexts(catalog, { except, isLabelled: (key) => labelled.has(key), signal });
  if (lent.texts.size > 0)
    inform(
      options,
      msg`${describeLending(lent, catalog)} "bertmcn matches" lists them, and ${option('lend', false)} turns this off.`,
    );
  return lent;
}

/** Fine-tunes an encoder on labelled phrases, on a terminology's synonyms, or on both, and calibrates the result. */
export async function trainNormalizer(given: TrainOptions): Promise<Model> {
  const run = await TrainingRun.open(await parseTrainOptions(given), MODEL_FOLDER);
  const { placement } = run;
  const unfinished = await run.unfinished();
  const options = withDefaultsOf(unfinished, run.options);
  const data = await readTrainingData(options);
  const background = await readBackground();
  const pretrained = await openPretrained(options.encoder ?? MEDICAL_ENCODER, options);
  const settings = resolveTrainOptions(options, pretrained, data.phrases.length);
  const { pooling, highway, maxTokens, seed, exactMatch, minConfidence } = settings;
  const { maxErrorRate, signal } = options;
  const kind = headKindFor(settings, pretrained);
  if (kind.indexesTexts && options.terminology)
    await requireMemoryForIndex(data.catalog.concepts.length, pretrained.config.hiddenSize);

  // A run that an earlier release began keeps the rows that it held out.
  const holdsOutLast =
    kind.indexesTexts && (unfinished?.task !== 'normalize' || unfinished.options.holdsOutLast === true);
  const plan = {
    config: pretrained.config,
    scope: settings.epochs > 0 ? settings : undefined,
    identity: async () =>
      withEncoder(await identityOf(options, data, settings, holdsOutLast), pretrained, options),
  };
  const state = await run.execute(plan, async (runContext) => {
    const openEncoder = () =>
      Encoder.open(pretrained, { pooling, highway, maxTokens, placement }, { seed, signal });
    const lent = settings.lend ? await lendTo(data, options) : undefined;
    const context = {
      kind,
      data,
      background,
      lent,
      holdsOutLast,
      settings: { ...settings, ...runContext },
      openEncoder,
    };
    const outOfFold = isOutOfFold(options) ? await sampleOutOfFold(context) : undefined;
    await using encoder = await openEncoder();
    const fitted = await fit(context, encoder, { holdsOut: !outOfFold && !data.validation });
    await using index = fitted.index;

    const samples = outOfFold ?? fitted.samples;
    const source = outOfFold ? 'out-of-fold' : data.validation ? 'validation' : 'held-out';
    const calibrations = samples
      ? await fitCalibrations(samples, kind, 'fp32', { ...context.settings, source, maxErrorRate })
      : {};
    if (!samples) {
      inform(
        options,
        `The model is uncalibrated, as fewer than ${MIN_CALIBRATION_SAMPLES} labelled phrases were held out: its confidences are estimates. Use calibrate to measure them.`,
      );
    }

    const trained: Omit<ModelState, 'modelId'> = {
      kind,
      encoder,
      index,
      precision: 'fp32',
      catalog: data.catalog,
      exact: data.exact,
      edits: { added: [], synonyms: [], retired: [] },
      exampleTexts: options.keepExamples
        ? new Map(data.phrases.map(({ key, text }) => [key, text]))
        : undefined,
      exampleIds: kind.indexesTexts ? data.exampleIds : undefined,
      calibrations,
      exactMatch,
      minConfidence,
      annotator: options.annotator ?? (await suitsAnnotator(data.catalog, pretrained, lent)),
      origin: originOf(pretrained),
      training: {
        ...(options.recipe && { recipe: options.recipe }),
        ...(pretrained.revision && { encoderRevision: pretrained.revision }),
        ...settings,
        ...data.hashes,
        ...(lent && { lentConcepts: lent.texts.size }),
        ...(options.lendExcept && { lendExcept: JSON.stringify(options.lendExcept) }),
        examples: data.phrases.length,
        bestEpoch: fitted.bestEpoch,
      },
      history: fitted.history,
    };
    return await finishModel(trained, options);
  });
  return new Model(state);
}
