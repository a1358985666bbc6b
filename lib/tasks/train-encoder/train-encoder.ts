import { recoverFolder } from '../../io/folder.js';
import { inform } from '../../io/notices.js';
import { Encoder, longestInput } from '../../model/encoder.js';
import { EncoderTrainer } from '../../model/encoder-trainer.js';
import { ContrastiveHead } from '../../model/heads.js';
import { packLabels } from '../../model/types.js';
import { parseOptions } from '../../options.js';
import { openPretrained } from '../../pretrained/index.js';
import { type TrainingTask, trainLoop } from '../../training/loop.js';
import { resolveStepOptions } from '../../training/options.js';
import { Random } from '../../training/random.js';
import { TrainingRun } from '../../training/run.js';
import { hashItems, withEncoder } from '../../training/run-identity.js';
import { mineNeighbours } from '../normalize/index.js';
import { ENCODER_FOLDER, readRecord, saveEncoder } from '../shared/encoder-store.js';
import { checkEncoderLimits, DEFAULT_ENCODER } from '../shared/options.js';
import { BatchSampler, type ConceptTexts, isLearnable } from './batches.js';
import { readConceptTexts } from './data.js';
import { type TrainEncoderOptions, trainEncoderSchema } from './options.js';

export interface TrainedEncoder {
  /** The folder, to give as `encoder`. */
  encoder: string;
  steps: number;
  /** The training time, summed over all the processes that took part. */
  seconds: number;
  /** The mean loss of the steps up to each of some fifty. */
  history: { step: number; loss: number }[];
}

/** The logits are cosines times this, which is a temperature of 0.05. */
const COSINE_SCALE = 20;
/** A concept's hard negatives are drawn from this many neighbours. */
const NEIGHBOURS = 16;
/** The pool of concepts is at least this large, and grows with the run. Finding neighbours takes its size squared. */
const POOL = { min: 20_000, max: 200_000, textsPerConcept: 16 };

/** The concepts to train on: those with phrases, and as many of the others as the run has time for. */
function choosePool(concepts: ConceptTexts[], texts: number, seed: number): number[] {
  const learnable = new Random(seed, 'pool').sample(
    [...concepts.keys()].filter((index) => isLearnable(concepts[index])),
  );
  const hasExamples = (index: number) => Number(concepts[index].examples.length > 0);
  const size = Math.min(POOL.max, Math.max(POOL.min, texts / POOL.textsPerConcept));
  return learnable.sort((a, b) => hasExamples(b) - hasExamples(a)).slice(0, size);
}

export async function trainEncoder(given: TrainEncoderOptions): Promise<TrainedEncoder> {
  const run = await TrainingRun.open(parseOptions('trainEncoder', trainEncoderSchema, given), ENCODER_FOLDER);
  const { options, placement } = run;
  const { output, steps, minedNegatives, exampleShare, noise, signal } = options;
  const { catalog, concepts } = await readConceptTexts(options);
  const pretrained = await openPretrained(options.encoder ?? DEFAULT_ENCODER, options);
  const { config, pooling = 'mean' } = pretrained;
  checkEncoderLimits('trainEncoder', pretrained, options);
  const {
    freeze = false,
    mixedPrecision = true,
    seed = 1,
    maxTokens = Math.min(48, longestInput(config)),
  } = options;
  const { learningRate = config.hiddenSize > 512 ? 1.5e-4 : 3e-4 } = options;
  const settings = {
    ...resolveStepOptions(options),
    steps,
    minedNegatives,
    exampleShare,
    noise,
    learningRate,
    freeze,
    mixedPrecision,
    seed,
    maxTokens,
  };
  const inputs = { data: await hashItems(concepts, undefined, signal) };
  const identity = await withEncoder(
    { task: 'trainEncoder', inputs, options: settings },
    pretrained,
    options,
  );

  const { seconds, history } = await run.execute(
    { config, scope: { freeze }, identity: async () => identity },
    async (context) => {
      const finished = options.resume !== false && (await readRecord(output, identity));
      if (finished) {
        inform(options, `${output} holds this run already, and it is finished.`);
        return finished;
      }
      await using encoder = await Encoder.open(
        pretrained,
        { pooling, highway: false, maxTokens, placement },
        { seed, signal },
      );
      const pool = choosePool(concepts, steps * settings.batchSize, seed);
      const mine = () => mineNeighbours(encoder, catalog, { pool, count: NEIGHBOURS }, context);
      const neighbours = await (context.checkpointer?.once('the search for hard negatives', mine) ?? mine());
      const sampler = new BatchSampler(concepts, neighbours, settings);

      const heads = { contrastive: new ContrastiveHead(COSINE_SCALE) };
      await using trainer = await EncoderTrainer.create(encoder, heads, settings);
      const task: TrainingTask<typeof heads> = {
        stage: 'train',
        epochs: 1,
        stepsPerEpoch: steps,
        async *batches(_, skip) {
          for (let step = skip; step < steps; step++) {
            const { texts, positives } = sampler.batch(step);
            yield { tokens: await encoder.tokenize(texts), targets: { contrastive: packLabels(positives) } };
          }
        },
      };
      const { curve } = await trainLoop(trainer, task, { ...settings, ...context, headLearningRate: 0 });
      const record = { run: identity, seconds: context.checkpointer?.seconds ?? 0, history: curve };
      await saveEncoder(output, record, encoder);
      return record;
    },
  );
  return { encoder: await recoverFolder(output), steps, seconds, history };
}
