import { loadAddon, type Tensors } from '../../model/addon.js';
import { Encoder } from '../../model/encoder.js';
import { WEIGHT_DEVIATION } from '../../model/init-weights.js';
import { Resources } from '../../model/resources.js';
import { openPretrained } from '../../pretrained/index.js';
import { settle } from '../../tasks/normalize/train/options.js';
import type { Pupil } from '../../training/loop.js';
import { Random } from '../../training/random.js';
import { ARCHITECTURES } from './architectures.js';
import type { Material, Reader, Settings, Workbench } from './types.js';

/** At the start, a concept's own tf-idf feature counts this much for it, and the other concepts' not at all. */
const OWN_FEATURE_WEIGHT = 4;

/** A baseline with fresh weights. */
interface BaselineModel extends Pupil, Reader, AsyncDisposable {}

async function addClassifier(bench: Workbench, rows: number, width: number): Promise<void> {
  await bench.fill('rows', [rows, width], WEIGHT_DEVIATION);
  await bench.fill('bias', [rows], 0);
  if (!bench.settings.tfidf) return;
  await bench.fill('feature_rows', [rows, rows], 0);
  await bench.addon.setDiagonal(bench.tensors, 'feature_rows', OWN_FEATURE_WEIGHT);
}

async function openEncoder(settings: Settings): Promise<Encoder> {
  const { baseline, vectors, tfidf, placement, ...options } = settings;
  const checkpoint = await openPretrained(settings.encoder ?? 'minilm', settings);
  const { pooling, highway, maxTokens } = settle(options, checkpoint, 1);
  return Encoder.open(checkpoint, { pooling, highway, maxTokens, placement }, settings);
}

export async function createBaseline(material: Material, settings: Settings): Promise<BaselineModel> {
  const { baseline: kind, dropout, freeze, placement, seed } = settings;
  const addon = await loadAddon();
  await using resources = new Resources(addon);
  const benchOver = (tensors: Tensors): Workbench => ({
    addon,
    tensors,
    settings,
    fill: (name, shape, deviation) =>
      addon.fillTensor(tensors, name, {
        shape,
        dtype: 'float32',
        mean: 0,
        deviation,
        seed: new Random(seed, name).integer(),
      }),
  });
  const own = { addon, device: placement.device };

  if (kind !== 'bert') {
    const bench = benchOver(resources.hold(addon.createTensors(placement)));
    const reader = await ARCHITECTURES[kind](material, bench);
    if (reader.width) await addClassifier(bench, material.names.length, reader.width);
    const config = { kind, dropout, trainsWords: settings.learningRate > 0 };
    const trainer = resources.hold(await addon.createBaseline(bench.tensors, config));
    const kept = resources.keep();
    return { ...own, ...reader, trainer, [Symbol.asyncDispose]: () => kept[Symbol.asyncDispose]() };
  }
  // The trainer shares the network, which so outlives the encoder's handles.
  await using encoder = await openEncoder(settings);
  await addClassifier(benchOver(encoder.tensors), material.names.length, encoder.width);
  const trainer = await addon.createTrainer(encoder.network, {
    frozenLayers: freeze === false ? undefined : freeze,
    dropout,
    mixedPrecision: settings.mixedPrecision === true && placement.device !== 'cpu',
  });
  return {
    ...own,
    trainer,
    read: async (items) => ({ tokens: await encoder.tokenize(items.map(({ text }) => text)) }),
    [Symbol.asyncDispose]: () => addon.release(trainer),
  };
}
