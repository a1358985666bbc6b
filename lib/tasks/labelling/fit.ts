import { BertmcnError } from '../../errors.js';
import { choosePlacement } from '../../model/device.js';
import { Encoder } from '../../model/encoder.js';
import { drawTensor } from '../../model/init-weights.js';
import { openPretrained } from '../../pretrained/index.js';
import type { Pooling } from '../../pretrained/types.js';
import { evenBatches } from '../../training/batches.js';
import type { Checkpointer } from '../../training/checkpointer.js';
import { trainerSettings } from '../../training/defaults.js';
import { headShapes, requireMemoryFor, weightBytes } from '../../training/footprint.js';
import { type TrainingTask, trainLoop, type Validation } from '../../training/loop.js';
import { Random } from '../../training/random.js';
import { checkRunOutput, resumably } from '../../training/resume.js';
import { hashItems, withEncoder } from '../../training/run-identity.js';
import { Trainee } from '../../training/trainee.js';
import { watchIterables } from '../iterables.js';
import { MODEL_FOLDER, originOf } from '../saved.js';
import { batcherOf, type Classify } from './labeller.js';
import { type Contents, type Located, warnOfOddities } from './oddities.js';
import { type LabellingOptions, maxTokensOf, settleLabelling } from './options.js';
import { identifyLabeller, type LabellerParts } from './parts.js';
import { type Lesson, packLessons } from './sequences.js';
import { saveLabeller } from './store.js';

/** What a task brings to `fitLabeller`. */
interface Curriculum<Source, Item> extends Contents<Item> {
  task: 'tag' | 'pairs';
  /** Default: the encoder's own, else `'cls'`. Pairs pool by `'cls'` through BERT's pooler. */
  pooling?: Pooling;
  read(source: Source): Promise<Item[]>;
  labelsOf(items: Item[]): string[];
  lessonsOf(items: Item[], labels: string[], encoder: Encoder): Promise<Lesson[]>;
  validate(items: Item[], labels: string[], encoder: Encoder, classify: Classify): Promise<Validation>;
}

function holdOut<Item>(items: Item[], { holdout = 0, seed = 1 }: LabellingOptions): [Item[], Item[]] {
  const heldOut = new Set(new Random(seed, 'holdout').sample(items, Math.floor(holdout * items.length)));
  return [items.filter((item) => !heldOut.has(item)), [...heldOut]];
}

/** Fine-tunes an encoder with a linear classifier, and saves it if asked to. The caller owns a share of the encoder. */
export async function fitLabeller<Source, Item extends Located>(
  options: LabellingOptions & { data: Source; validation?: Source },
  curriculum: Curriculum<Source, Item>,
): Promise<LabellerParts> {
  const { task, read, content } = curriculum;
  const { output, signal, onProgress, seed = 1 } = options;
  await checkRunOutput(options, MODEL_FOLDER);
  const { data, validation } = watchIterables(options);
  const placement = await choosePlacement(options);
  const all = await read(data);
  const [items, checks] = validation ? [all, await read(validation)] : holdOut(all, options);
  const [dataHash, checksHash] = [await hashItems(all, content), await hashItems(checks, content)];
  if (dataHash === checksHash) {
    throw new BertmcnError(
      'BAD_DATA',
      'The validation data is the training data, so it would show nothing. Leave it out.',
    );
  }
  const labels = curriculum.labelsOf(all);
  await warnOfOddities(items, checks, curriculum, options);

  const checkpoint = await openPretrained(options.encoder ?? 'minilm', options);
  const maxTokens = maxTokensOf(options, checkpoint);
  const pooling = curriculum.pooling ?? checkpoint.pooling ?? 'cls';
  const pooler = task === 'pairs' && pooling === 'cls';
  await requireMemoryFor(checkpoint.config, placement, trainerSettings(settleLabelling(options, all.length)));
  await using encoder = await Encoder.open(
    checkpoint,
    { pooling, pooler, highway: false, maxTokens, placement },
    { seed, signal },
  );
  const { addon } = encoder;
  const head = headShapes(labels.length, encoder.width);
  for (const [name, shape] of head) {
    await drawTensor(addon, encoder.tensors, name, shape, new Random(seed, name).integer());
  }
  const lessons = await curriculum.lessonsOf(items, labels, encoder);
  const settings = settleLabelling(options, lessons.length);
  const batcher = batcherOf({ encoder, precision: 'fp32' });
  async function validate(): Promise<Validation> {
    await encoder.prepare('fp32');
    return curriculum.validate(checks, labels, encoder, (sequences) =>
      batcher.submit(sequences, undefined, { signal }),
    );
  }
  const course: TrainingTask = {
    stage: 'train',
    epochs: settings.epochs,
    stepsPerEpoch: Math.ceil(lessons.length / settings.batchSize),
    *batches(epoch) {
      const order = new Random(seed, `epoch ${epoch}`).sample(lessons);
      for (const some of evenBatches(order, settings.batchSize)) yield packLessons(some);
    },
    validate: checks.length > 0 ? validate : undefined,
  };

  async function carryOut(journal?: Checkpointer): Promise<LabellerParts> {
    await using trainee = await Trainee.of(encoder, trainerSettings(settings), head);
    const { bestEpoch, history } = await trainLoop(trainee, course, {
      ...settings,
      journal,
      signal,
      onProgress,
    });
    const revision = checkpoint.revision && { encoderRevision: checkpoint.revision };
    const parts: LabellerParts = {
      task,
      encoder,
      labels,
      precision: 'fp32',
      origin: originOf(checkpoint),
      modelId: await identifyLabeller({ task, encoder, labels }),
      training: { ...revision, ...settings, maxTokens, dataHash, examples: all.length, bestEpoch },
      history,
    };
    if (output) await saveLabeller(output, parts);
    return parts;
  }

  const inputs = { data: dataHash, validationData: validation && checksHash };
  const identity = { task, inputs, options: { ...settings, maxTokens, pooling } };
  const identify = () => withEncoder(identity, checkpoint, options);
  const parts = await resumably(
    options,
    { placement, outputBytes: weightBytes(checkpoint.config), identify },
    carryOut,
  );
  await encoder.prepare('fp32');
  return { ...parts, encoder: encoder.share() };
}
