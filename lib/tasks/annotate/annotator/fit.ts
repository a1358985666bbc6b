import { join } from 'node:path';
import { recoverFolder } from '../../../io/folder.js';
import { pacer } from '../../../io/pace.js';
import { Encoder, longestInput } from '../../../model/encoder.js';
import { EncoderTrainer } from '../../../model/encoder-trainer.js';
import type { LossWeights } from '../../../model/trainer.js';
import { openPretrained } from '../../../pretrained/index.js';
import { evenBatches, shuffledBatches } from '../../../training/batches.js';
import { trainLoop, type Validation } from '../../../training/loop.js';
import type { TrainingRun } from '../../../training/run.js';
import { hashItems, withEncoder } from '../../../training/run-identity.js';
import { type LabellingOptions, resolveLabellingOptions } from '../../shared/labelling/options.js';
import type { SequenceFormat } from '../../shared/labelling/sequences.js';
import { checkEncoderLimits } from '../../shared/options.js';
import { HEAD_FILE, originOf } from '../../shared/store.js';
import { type AnnotatorHeads, ATTRIBUTES, openHeads } from './heads.js';
import { type AnnotatorState, annotatorId, saveAnnotator, shareNetwork } from './state.js';
import { packTrainingWindows, type TrainingPost, type TrainingWindow, trainingWindows } from './targets.js';

export interface FitPlan {
  /** An annotator's folder to go on from, or an encoder that gets new heads. */
  start: { annotator: string } | { encoder: string };
  training: TrainingPost[];
  validation: TrainingPost[];
}

const WINDOW_TOKENS = 192;
/** A loss is a mean over its targets. Nearly all those of `serious`, `dose` and `context` are easy negatives. */
const LOSS_WEIGHTS: LossWeights<AnnotatorHeads> = {
  ...Object.fromEntries(ATTRIBUTES.map((attribute) => [attribute, 0.15])),
  negated: 0.3,
  spans: 1,
  serious: 1,
  drugs: 0.2,
  dose: 1,
  context: 4,
};

async function windowsOfAll(
  posts: TrainingPost[],
  format: SequenceFormat,
  signal?: AbortSignal,
): Promise<TrainingWindow[]> {
  const windows: TrainingWindow[] = [];
  const pace = pacer(signal);
  for (const post of posts) {
    await pace();
    for (const window of await trainingWindows(post, format)) windows.push(window);
  }
  return windows;
}

/** The accuracy and loss of the words' tags. */
async function validate(
  trainer: EncoderTrainer<AnnotatorHeads>,
  batches: TrainingWindow[][],
): Promise<Validation> {
  const sums = { words: 0, right: 0, loss: 0 };
  for (const batch of batches) {
    const { tokens, targets } = packTrainingWindows(batch);
    if (!targets.spans) continue;
    const { spans } = await trainer.score({ tokens, targets: { spans: targets.spans } });
    for (const [index, row] of targets.spans.rows.entries()) {
      sums.words++;
      sums.right += Number(spans.best[row] === targets.spans.columns[index]);
      sums.loss += spans.losses[row];
    }
  }
  return { accuracy: sums.right / sums.words, loss: sums.loss / sums.words };
}

/** Trains an annotator, and saves it if asked to. The caller owns a share of the encoder and of each head. */
export async function fitAnnotator(
  run: TrainingRun<LabellingOptions>,
  { start, training, validation }: FitPlan,
): Promise<AnnotatorState> {
  const { options, placement } = run;
  const { signal } = options;
  const source = 'annotator' in start ? await recoverFolder(start.annotator) : start.encoder;
  const pretrained = await openPretrained(source, options);
  checkEncoderLimits('train', pretrained, options);
  const { maxTokens = Math.min(WINDOW_TOKENS, longestInput(pretrained.config)) } = options;
  const windows = await windowsOfAll(training, { pretrained, maxTokens }, signal);
  const heldOut = await windowsOfAll(validation, { pretrained, maxTokens }, signal);
  const settings = resolveLabellingOptions(options, windows.length);
  const inputs = {
    data: await hashItems(training, undefined, signal),
    validationData: await hashItems(validation, undefined, signal),
  };
  const identity = () =>
    withEncoder({ task: 'annotate', inputs, options: { ...settings, maxTokens } }, pretrained, options);

  return run.execute({ config: pretrained.config, scope: settings, identity }, async (context) => {
    const { seed, epochs, batchSize } = settings;
    await using encoder = await Encoder.open(
      pretrained,
      { pooling: 'mean', highway: false, maxTokens, placement },
      { seed, signal },
    );
    await using heads = await openHeads(
      encoder,
      'annotator' in start ? { file: join(source, HEAD_FILE) } : { seed },
    );
    await using trainer = await EncoderTrainer.create(encoder, heads.byName, {
      ...settings,
      lossWeights: LOSS_WEIGHTS,
    });
    const { bestEpoch, history } = await trainLoop(
      trainer,
      {
        stage: 'train',
        epochs,
        stepsPerEpoch: Math.ceil(windows.length / batchSize),
        *batches(epoch, skip) {
          for (const batch of shuffledBatches(windows, settings, epoch).slice(skip))
            yield packTrainingWindows(batch);
        },
        validate: heldOut.length > 0 ? () => validate(trainer, evenBatches(heldOut, batchSize)) : undefined,
      },
      { ...settings, ...context },
    );

    const network = { encoder, heads: heads.byName, precision: 'fp32' as const };
    const state = {
      ...network,
      modelId: await annotatorId(network),
      origin: originOf(pretrained),
      training: { ...settings, maxTokens, dataHash: inputs.data, examples: training.length, bestEpoch },
      history,
    };
    if (options.output) await saveAnnotator(options.output, state);
    await encoder.prepare('fp32');
    shareNetwork(state);
    return state;
  });
}
