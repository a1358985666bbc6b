import { BertmcnError } from '../../../errors.js';
import { Encoder, longestInput } from '../../../model/encoder.js';
import { EncoderTrainer } from '../../../model/encoder-trainer.js';
import { LinearHead } from '../../../model/heads.js';
import { openPretrained } from '../../../pretrained/index.js';
import type { Pooling } from '../../../pretrained/types.js';
import { shuffledBatches } from '../../../training/batches.js';
import { trainLoop, type Validation } from '../../../training/loop.js';
import { Random } from '../../../training/random.js';
import { TrainingRun } from '../../../training/run.js';
import { hashItems, withEncoder } from '../../../training/run-identity.js';
import { checkEncoderLimits, DEFAULT_ENCODER } from '../options.js';
import { MODEL_FOLDER, originOf } from '../store.js';
import { type LabellingOptions, resolveLabellingOptions } from './options.js';
import {
  batchedClassifiers,
  type LabelledSequence,
  packLabelled,
  type SequenceClassifier,
  type SequenceFormat,
} from './sequences.js';
import { type LabellerState, labellerId } from './state.js';
import { saveLabeller } from './store.js';
import { type ItemAccessors, type Located, warnAboutData } from './warnings.js';

/** What a task gives `trainLabeller`: how to read its items, and how to turn them into sequences. */
interface TaskAdapter<Source, Item> extends ItemAccessors<Item> {
  task: 'tag' | 'pairs';
  /** Default: the encoder's own, else `'cls'`. */
  pooling?: Pooling;
  /** Whether `'cls'` pooling goes through BERT's pooler. */
  usesPooler: boolean;
  read(source: Source): Promise<Item[]>;
  labelsOf(items: Item[]): string[];
  sequencesOf(items: Item[], labels: string[], format: SequenceFormat): Promise<LabelledSequence[]>;
  validate(items: Item[], classifier: SequenceClassifier): Promise<Validation>;
}

type LabellerOptions<Source> = LabellingOptions & { data: Source; validation?: Source };

async function readData<Source, Item extends Located>(
  options: LabellerOptions<Source>,
  adapter: TaskAdapter<Source, Item>,
) {
  const { holdout = 0, seed = 1 } = options;
  const all = await adapter.read(options.data);
  const validation = options.validation
    ? await adapter.read(options.validation)
    : new Random(seed, 'holdout').sample(all, Math.floor(holdout * all.length));
  const heldOut = new Set(validation);
  const training = all.filter((item) => !heldOut.has(item));
  const [dataHash, validationHash] = [
    await hashItems(all, adapter.content),
    await hashItems(validation, adapter.content),
  ];
  if (dataHash === validationHash)
    throw new BertmcnError(
      'BAD_DATA',
      'The validation data is the training data, so it would show nothing. Leave it out.',
    );
  const labels = adapter.labelsOf(all);
  await warnAboutData(training, validation, adapter, options);
  return { training, validation, labels, examples: all.length, dataHash, validationHash };
}

/** Fine-tunes an encoder with a linear head, and saves it if asked to. The caller owns a share of both. */
export async function trainLabeller<Source, Item extends Located>(
  options: LabellerOptions<Source>,
  adapter: TaskAdapter<Source, Item>,
): Promise<LabellerState> {
  const run = await TrainingRun.open(options, MODEL_FOLDER);
  const { training, validation, labels, examples, dataHash, validationHash } = await readData(
    run.options,
    adapter,
  );
  const pretrained = await openPretrained(options.encoder ?? DEFAULT_ENCODER, options);
  checkEncoderLimits('train', pretrained, options);
  const { task } = adapter;
  const { placement } = run;
  const maxTokens = options.maxTokens ?? Math.min(128, longestInput(pretrained.config));
  const pooling = adapter.pooling ?? pretrained.pooling ?? 'cls';
  const pooler = adapter.usesPooler && pooling === 'cls';
  const sequences = await adapter.sequencesOf(training, labels, { pretrained, maxTokens });
  const settings = resolveLabellingOptions(options, sequences.length);

  const inputs = { data: dataHash, validationData: options.validation && validationHash };
  const identity = () =>
    withEncoder({ task, inputs, options: { ...settings, maxTokens, pooling } }, pretrained, options);
  return run.execute({ config: pretrained.config, scope: settings, identity }, async (context) => {
    const { seed, epochs, batchSize } = settings;
    const { signal } = context;
    await using encoder = await Encoder.open(
      pretrained,
      { pooling, pooler, highway: false, maxTokens, placement },
      { seed, signal },
    );
    const shape = { labels: labels.length, width: encoder.width, placement };
    await using head = await LinearHead.create(shape, new Random(seed, 'rows').integer());
    await using trainer = await EncoderTrainer.create(encoder, { label: head }, settings);
    const model = { task, encoder, head, labels, precision: 'fp32' as const };
    async function validate(): Promise<Validation> {
      await encoder.prepare('fp32');
      return adapter.validate(validation, batchedClassifiers(model)({ signal }));
    }
    const { bestEpoch, history } = await trainLoop(
      trainer,
      {
        stage: 'train',
        epochs,
        stepsPerEpoch: Math.ceil(sequences.length / batchSize),
        *batches(epoch, skip) {
          for (const batch of shuffledBatches(sequences, settings, epoch).slice(skip))
            yield packLabelled(batch);
        },
        validate: validation.length > 0 ? validate : undefined,
      },
      { ...settings, ...context },
    );

    const revision = pretrained.revision && { encoderRevision: pretrained.revision };
    const state: LabellerState = {
      ...model,
      modelId: await labellerId(model),
      origin: originOf(pretrained),
      training: { ...revision, ...settings, maxTokens, dataHash, examples, bestEpoch },
      history,
    };
    if (options.output) await saveLabeller(options.output, state);
    await encoder.prepare('fp32');
    return { ...state, encoder: encoder.share(), head: head.share() };
  });
}
