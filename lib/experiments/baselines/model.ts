import { BaselineTrainer, CharacterMarksHead, MarginRankingHead } from '../../model/baselines.js';
import { Encoder } from '../../model/encoder.js';
import { EncoderTrainer } from '../../model/encoder-trainer.js';
import { type Head, LinearHead, type LinearTargets } from '../../model/heads.js';
import type { Trainer } from '../../model/trainer.js';
import { openPretrained } from '../../pretrained/index.js';
import { DEFAULT_ENCODER } from '../../tasks/index.js';
import { resolveTrainOptions } from '../../tasks/normalize/index.js';
import { overCharacters, overTfIdf, overWords } from './inputs.js';
import type { BaselineContext, BaselineRunSettings, Encode } from './types.js';

/** At the start, a concept's own tf-idf feature counts this much for it, and the other concepts' not at all. */
const OWN_FEATURE_WEIGHT = 4;

/** Only the char-CNN's batches have targets for `marks`. */
export type BaselineHeads = { labels: Head<LinearTargets>; marks: CharacterMarksHead };

async function createHead(width: number, context: BaselineContext): Promise<Head<LinearTargets>> {
  const { settings, names, seedOf } = context;
  if (settings.baseline === 'dnorm') return new MarginRankingHead();
  const shape = { labels: names.length, width, placement: settings.placement };
  await using head = await LinearHead.create(shape, seedOf('rows'));
  if (settings.tfidf) await head.addLabelFeatures(OWN_FEATURE_WEIGHT);
  return head.share();
}

async function openEncoder(settings: BaselineRunSettings): Promise<Encoder> {
  const { placement } = settings;
  const pretrained = await openPretrained(settings.encoder ?? DEFAULT_ENCODER, settings);
  const { pooling, highway, maxTokens } = resolveTrainOptions(settings, pretrained, 1);
  return Encoder.open(pretrained, { pooling, highway, maxTokens, placement }, settings);
}

/** A baseline with fresh weights. The caller owns the trainer. */
export async function createBaseline(
  context: BaselineContext,
): Promise<{ trainer: Trainer<BaselineHeads>; encode: Encode; vectors?: string }> {
  const { baseline, dropout, freeze = false, mixedPrecision = false, learningRate } = context.settings;
  const marks = new CharacterMarksHead();
  if (baseline === 'bert') {
    await using encoder = await openEncoder(context.settings);
    await using labels = await createHead(encoder.width, context);
    return {
      trainer: await EncoderTrainer.create(encoder, { labels, marks }, { freeze, dropout, mixedPrecision }),
      encode: async (phrases) => ({ tokens: await encoder.tokenize(phrases.map(({ text }) => text)) }),
    };
  }
  const input = await (baseline === 'dnorm'
    ? overTfIdf(context)
    : baseline === 'char-cnn'
      ? overCharacters(context)
      : overWords(baseline, context));
  await using network = input.network;
  await using labels = await createHead(network.width, context);
  const trainsWords = learningRate > 0;
  const trainer = await BaselineTrainer.create(network, { labels, marks }, { dropout, trainsWords });
  return { trainer, encode: input.encode, vectors: input.vectors };
}
