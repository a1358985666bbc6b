import { msg, option } from '../errors.js';
import type { Handle } from './addon.js';
import type { Encoder } from './encoder.js';
import { FLOAT_BYTES, type FreeMemory, gradientBytes, measureFreeMemory, requireMemory } from './memory.js';
import { encoderParameters, type Parameter, parameterSpecs, type TrainingScope } from './parameters.js';
import { type Batch, type Heads, type LossWeights, parametersOf, Trainer } from './trainer.js';

interface EncoderTrainerOptions<H extends Heads> extends Pick<TrainingScope, 'freeze'> {
  dropout: boolean;
  /** Trains in bf16. It applies only on a GPU. */
  mixedPrecision: boolean;
  lossWeights?: LossWeights<H>;
}

/**
 * Fine-tunes an encoder together with any number of heads.
 *
 * @example
 * await using trainer = await EncoderTrainer.create(encoder, { tags, topic }, { ...options, lossWeights: { topic: 0.5 } });
 * await trainer.step({ tokens, targets: { tags: tagLabels, topic: topicLabels } }, rates, seed);
 */
export class EncoderTrainer<H extends Heads> extends Trainer<H> {
  override readonly needsWarmCache: boolean;
  readonly #frozenLayers: number;

  private constructor(
    handle: Handle<'trainer'>,
    private readonly encoder: Encoder,
    parameters: Parameter[],
    heads: H,
    { freeze, lossWeights }: EncoderTrainerOptions<H>,
    /** As it was before the optimizer took its share. */
    private readonly freeMemory: FreeMemory,
  ) {
    super(handle, encoder, parameters, heads, lossWeights);
    this.#frozenLayers = freeze || 0;
    // The frozen layers' outputs are cached. Their last bits depend on the rest of the batch that they were first
    // computed in, unless our own kernels computed them.
    const usesKernels =
      encoder.store.addon.hasKernels(encoder.network) && encoder.pretrained.config.relativeBuckets === 0;
    this.needsWarmCache = this.#frozenLayers > 0 && this.placement.device === 'cpu' && !usesKernels;
  }

  /** The trainer takes a share of the encoder and of each head. */
  static async create<H extends Heads>(
    encoder: Encoder,
    heads: H,
    options: EncoderTrainerOptions<H>,
  ): Promise<EncoderTrainer<H>> {
    const { freeze, dropout, mixedPrecision } = options;
    const { pooler, placement } = encoder.settings;
    const tiedEmbeddings = Object.values(heads).some((head) => head.tiedEmbeddings);
    const parameters = [
      ...encoderParameters(encoder, { freeze, tiedEmbeddings, pooler }),
      ...parametersOf(heads),
    ];
    const freeMemory = await measureFreeMemory();
    const handle = await encoder.store.addon.createEncoderTrainer(
      encoder.network,
      parameterSpecs(parameters),
      {
        frozenLayers: freeze === false ? undefined : freeze,
        dropout,
        mixedPrecision: mixedPrecision && placement.device !== 'cpu',
      },
    );
    return new EncoderTrainer(handle, encoder, parameters, heads, options, freeMemory);
  }

  override requireMemoryFor({ tokens, targets }: Batch<H>): void {
    // A GPU's allocator fails cleanly by itself.
    if (this.placement.device !== 'cpu') return;
    const { layers, hiddenSize, intermediateSize } = this.encoder.pretrained.config;
    // This is a lower bound. It leaves out the last layer, which may run for [CLS] alone.
    const perToken = Math.max(0, layers - this.#frozenLayers - 1) * (8 * hiddenSize + 2 * intermediateSize);
    const activations = Object.entries(this.heads).reduce(
      (sum, [name, head]) => sum + (targets[name] ? head.activationBytes(targets[name]) : 0),
      FLOAT_BYTES * tokens.ids.length * perToken,
    );
    const gradients = gradientBytes(this.parameters);
    // Both moments always exist, but the backward pass frees the activations as it makes the gradients.
    const needed = 2 * gradients + Math.max(gradients, activations);
    const advice = msg`Lower ${option('batchSize')} or ${option('maxTokens')}, use a smaller encoder`;
    requireMemory(this.freeMemory, needed, `A training step on ${tokens.ids.length} tokens`, advice);
  }
}
