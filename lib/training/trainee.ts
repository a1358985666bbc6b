import { join } from 'node:path';
import { BertmcnError } from '../errors.js';
import type { Addon, Targets, Tensors, Tokens, Trainer, VectorTargets } from '../model/addon.js';
import { type Encoder, highwayShapes } from '../model/encoder.js';
import { Resources } from '../model/resources.js';
import { WORD_EMBEDDINGS } from '../pretrained/keys.js';
import { readSafetensors, writeSafetensors } from '../pretrained/safetensors.js';
import {
  activationBytes,
  momentBytes,
  type Shapes,
  type TrainerConfig,
  trainedShapes,
  trainsWordRows,
} from './footprint.js';
import { measureRoom, type Room, requireMemory } from './memory.js';

const WEIGHTS_FILE = 'weights.safetensors';
const BEST_FILE = 'best.safetensors';
const MOMENTS_FILE = 'optimizer.safetensors';
export const TRAINEE_FILES = [WEIGHTS_FILE, BEST_FILE, MOMENTS_FILE];

/** An encoder in training: its trainer, and a copy of its best epoch. It can write both down and take them up again. */
export class Trainee implements AsyncDisposable {
  readonly addon: Addon;
  readonly device: string;
  #owners = 1;
  #best?: Tensors;

  private constructor(
    readonly trainer: Trainer,
    private readonly encoder: Encoder,
    private readonly config: TrainerConfig,
    /** Of the tensors that training changes. */
    private readonly shapes: Shapes,
    /** What there was before the trainer took its moments. */
    private readonly room: Room,
  ) {
    this.addon = encoder.addon;
    this.device = encoder.settings.placement.device;
  }

  /** `head` is what the task has put among the encoder's tensors. Mixed precision is for a GPU alone. */
  static async of(
    encoder: Encoder,
    wanted: TrainerConfig,
    head: Iterable<[string, number[]]> = [],
  ): Promise<Trainee> {
    const { addon, checkpoint, settings } = encoder;
    const config = {
      ...wanted,
      mixedPrecision: wanted.mixedPrecision && settings.placement.device !== 'cpu',
    };
    const shapes = new Map([
      ...trainedShapes(checkpoint.config, config, settings.pooler),
      ...highwayShapes(settings.highway, encoder.width),
      ...head,
    ]);
    const room = await measureRoom();
    const trainer = await addon.createTrainer(encoder.network, config);
    return new Trainee(trainer, encoder.share(), config, shapes, room);
  }

  share(): this {
    this.#owners++;
    return this;
  }

  /** The last owner ends it, and gives back its share of the encoder. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (--this.#owners > 0) return;
    await this.forget();
    await this.addon.release(this.trainer);
    await this.encoder[Symbol.asyncDispose]();
  }

  /** Refuses a step that cannot fit in memory. A GPU's allocator refuses by itself. */
  admit(tokens: Tokens, targets: Targets | VectorTargets): void {
    if (this.device !== 'cpu') return;
    const { config, shapes, encoder } = this;
    const positions = 'positions' in targets ? targets.positions?.length : 0;
    const moment = momentBytes(shapes, config);
    // The activations are freed as the gradients come.
    const passing = Math.max(moment, activationBytes(encoder.checkpoint.config, config, tokens, positions));
    const what = `A training step on ${tokens.ids.length} tokens`;
    requireMemory(
      this.room,
      2 * moment + passing,
      what,
      'Lower batchSize or maxTokens, use a smaller encoder',
    );
  }

  async remember(): Promise<void> {
    const tensors = this.#bestCopy();
    for (const name of this.shapes.keys())
      await this.addon.copyTensor(tensors, name, this.encoder.tensors, name);
  }

  async recall(): Promise<void> {
    const tensors = this.#bestCopy();
    for (const name of this.shapes.keys()) await this.#overwrite(name, tensors);
    await this.#announce();
  }

  async forget(): Promise<void> {
    if (this.#best) await this.addon.release(this.#best);
    this.#best = undefined;
  }

  /**
   * Whether it keeps something of the batches that it has seen, which a resumed run must then show it again. It keeps
   * the frozen layers' outputs, whose last bits depend on the rest of their batch unless our own kernels made them.
   */
  get needsRehearsal(): boolean {
    const { network, checkpoint } = this.encoder;
    const isOurs = this.addon.hasKernels(network) && checkpoint.config.relativeBuckets === 0;
    return Boolean(this.config.frozenLayers) && this.device === 'cpu' && !isOurs;
  }

  async rehearse(tokens: Tokens): Promise<void> {
    const vectors = new Float32Array(tokens.lengths.length * this.encoder.width);
    await this.addon.score(this.trainer, tokens, { vectors });
  }

  async write(folder: string): Promise<void> {
    const { addon, encoder, shapes } = this;
    const put = (file: string, tensors: Tensors, entries: Shapes) =>
      writeSafetensors(
        join(folder, file),
        [...entries].map(([name, shape]) => ({ name, shape, dtype: 'float32' })),
        (...place) => addon.writeTensor(tensors, ...place),
      );
    await put(WEIGHTS_FILE, encoder.tensors, shapes);
    if (this.#best) await put(BEST_FILE, this.#best, shapes);
    await using resources = new Resources(addon);
    const moments = resources.hold(addon.createTensors(encoder.settings.placement));
    await addon.exportMoments(this.trainer, moments);
    await put(MOMENTS_FILE, moments, this.#momentShapes());
  }

  get hasBest(): boolean {
    return this.#best !== undefined;
  }

  async readWeights(folder: string, hasBest: boolean): Promise<void> {
    await using resources = new Resources(this.addon);
    const saved = resources.hold(this.addon.createTensors(this.encoder.settings.placement));
    await this.#read(join(folder, WEIGHTS_FILE), saved, this.shapes);
    for (const name of this.shapes.keys()) await this.#overwrite(name, saved);
    await this.#announce();
    if (hasBest) await this.#read(join(folder, BEST_FILE), this.#bestCopy(), this.shapes);
  }

  /** `steps` is how many the trainer had taken. */
  async readMoments(folder: string, steps: number): Promise<void> {
    await using resources = new Resources(this.addon);
    const moments = resources.hold(
      this.addon.createTensors({ ...this.encoder.settings.placement, device: 'cpu' }),
    );
    await this.#read(join(folder, MOMENTS_FILE), moments, this.#momentShapes());
    await this.addon.importMoments(this.trainer, moments, steps);
  }

  #bestCopy(): Tensors {
    this.#best ??= this.addon.createTensors(this.encoder.settings.placement);
    return this.#best;
  }

  #momentShapes(): Shapes {
    const shapes: Shapes = new Map();
    for (const [name, shape] of this.shapes) {
      shapes.set(`mean.${name}`, shape).set(`square.${name}`, shape);
      if (name === WORD_EMBEDDINGS && trainsWordRows(this.config)) shapes.set(`order.${name}`, [shape[0]]);
    }
    return shapes;
  }

  async #read(file: string, into: Tensors, shapes: Shapes): Promise<void> {
    const sources = await readSafetensors(file);
    for (const [name, shape] of shapes) {
      const source = sources.get(name);
      if (source?.shape.join() !== shape.join())
        throw new BertmcnError('BAD_CHECKPOINT', `${file}: ${name} is missing or misshapen.`);
      await this.addon.readTensor(into, name, source, 'float32');
    }
  }

  /** In place, as the network and the trainer hold the tensor itself. */
  #overwrite(name: string, source: Tensors): Promise<void> {
    const rows = Int32Array.from({ length: this.shapes.get(name)?.[0] ?? 0 }, (_, row) => row);
    return this.addon.copyRows(this.encoder.tensors, name, source, rows, rows);
  }

  /** With no copy of its own to go back to, the trainer only takes up the weights as they now are. */
  #announce(): Promise<void> {
    return this.addon.recall(this.trainer);
  }
}
