// Trains an encoder and indexes with it, and collects the rankings that calibration needs on the way.

import type { ConceptIndex } from '../../../model/concept-index.js';
import type { Encoder } from '../../../model/encoder.js';
import { featureArray, featuresAt } from '../../../model/features.js';
import type { Precision } from '../../../model/types.js';
import { allNames } from '../../../terminology/names.js';
import type { LoopResult, RunContext } from '../../../training/loop.js';
import { Random } from '../../../training/random.js';
import { MIN_CALIBRATION_SAMPLES, rankSamples, type SamplesByPrecision } from '../calibrate/calibrate.js';
import type { HeadKind } from '../head-kinds/head-kind.js';
import { buildIndex, rowsByConcept } from '../index-builder.js';
import type { LentTexts } from '../lending.js';
import type { Phrase } from '../phrases.js';
import type { RankedCandidates } from '../predict/confidence.js';
import { findContested } from '../predict/exact.js';
import { holdOut, type TrainingData } from './data.js';
import type { TrainSettings } from './options.js';
import { NormalizerTrainer } from './trainer.js';

/** Learning the held-out examples means encoding every name again. With more names than this, they are only indexed. */
const MAX_NAMES_TO_REINDEX = 10_000;

/** What all the models of one run are trained from. */
interface FitContext {
  kind: HeadKind;
  data: TrainingData;
  /** Texts that are known to be no concept. */
  background: string[];
  lent?: LentTexts;
  settings: TrainSettings & RunContext;
  /** Whether a concept's last example may be held out. It is then only indexed. */
  holdsOutLast: boolean;
  /** Opens a new copy of the pretrained encoder. */
  openEncoder(): Promise<Encoder>;
}

function indexWith(
  { kind, data, background, lent, settings }: FitContext,
  encoder: Encoder,
  trainer: NormalizerTrainer,
  examples: Phrase[],
): Promise<ConceptIndex> {
  return buildIndex(
    encoder,
    {
      kind,
      catalog: data.catalog,
      examples,
      background,
      lent,
      balance: settings.balance,
      ...trainer.learntRows(),
    },
    settings,
  );
}

/** A ranking as a checkpoint stores it. It has no text, and its fields' names are a saved format. */
type StoredRanking = ReturnType<typeof toStored>;

function toStored({ matches, ...rest }: RankedCandidates) {
  const stored = matches.map((match) => ({
    ...match,
    features: Float32Array.from(featureArray(match.features)),
  }));
  return { matches: stored, ...rest };
}

function fromStored({ matches, ...rest }: StoredRanking): RankedCandidates {
  return { matches: matches.map((match) => ({ ...match, features: featuresAt(match.features) })), ...rest };
}

/**
 * Calibration samples for `phrases`, from a model that has learnt only `training`. `withModel` builds that model and
 * passes it to `rank`. It is not called if the checkpoint already has the rankings of this `part` of the run.
 */
async function sample(
  { kind, data, settings }: FitContext,
  { part, training, phrases }: { part: string; training: Phrase[]; phrases: Phrase[] },
  withModel: (
    rank: (encoder: Encoder, index: ConceptIndex) => Promise<SamplesByPrecision>,
  ) => Promise<SamplesByPrecision>,
): Promise<SamplesByPrecision> {
  const { catalog, exact, source } = data;
  const context = {
    kind,
    catalog,
    exact: { ...exact, contested: await findContested(training, catalog, source, {}) },
  };
  async function work(): Promise<Map<Precision, StoredRanking[]>> {
    const samples = await withModel((encoder, index) =>
      rankSamples(phrases, { kind, encoder, index }, context, settings),
    );
    return new Map(
      [...samples].map(([precision, some]) => [precision, some.map(({ ranked }) => toStored(ranked))]),
    );
  }
  const rankings = await (settings.checkpointer?.once(part, work) ?? work());
  const toSample = (stored: StoredRanking, at: number) => ({
    phrase: phrases[at],
    ranked: fromStored(stored),
    context,
  });
  return new Map([...rankings].map(([precision, stored]) => [precision, stored.map(toSample)]));
}

/** Ranks every example with a model that was trained without it. */
export async function sampleOutOfFold(context: FitContext): Promise<SamplesByPrecision> {
  const { data, settings } = context;
  const shuffled = new Random(settings.seed, 'folds').sample(data.phrases);
  const all: SamplesByPrecision = new Map();
  for (let fold = 1; fold <= settings.foldCount; fold++) {
    const training = shuffled.filter((_, place) => place % settings.foldCount !== fold - 1);
    const phrases = shuffled.filter((_, place) => place % settings.foldCount === fold - 1);
    const samples = await sample(
      context,
      { part: `out-of-fold run ${fold}`, training, phrases },
      async (rank) => {
        await using encoder = await context.openEncoder();
        await using trainer = new NormalizerTrainer(encoder, data.catalog, { ...settings, fold });
        await trainer.train(training, []);
        await using index = await indexWith(context, encoder, trainer, training);
        return await rank(encoder, index);
      },
    );
    for (const [precision, more] of samples) all.set(precision, [...(all.get(precision) ?? []), ...more]);
  }
  return all;
}

/** Trains `encoder` and builds the final index, which the caller owns. `samples` are of the validation phrases, if there are enough. */
export async function fit(
  context: FitContext,
  encoder: Encoder,
  { holdsOut }: { holdsOut: boolean },
): Promise<Omit<LoopResult, 'curve'> & { index: ConceptIndex; samples?: SamplesByPrecision }> {
  const { kind, data, settings } = context;
  const { catalog, phrases } = data;
  const { training, heldOut } = holdsOut
    ? holdOut(phrases, settings, context.holdsOutLast)
    : { training: phrases, heldOut: [] };
  const validation = data.validation ?? heldOut;
  await using trainer = new NormalizerTrainer(encoder, catalog, settings);
  const { bestEpoch, history } = await trainer.train(training, validation);
  const sampleValidation = async (withModel: Parameters<typeof sample>[2]) =>
    validation.length >= MIN_CALIBRATION_SAMPLES
      ? sample(context, { part: 'validation', training, phrases: validation }, withModel)
      : undefined;

  const names = () => catalog.concepts.reduce((sum, concept) => sum + allNames(concept).length, 0);
  if (heldOut.length > 0 && bestEpoch > 0 && (!kind.indexesTexts || names() <= MAX_NAMES_TO_REINDEX)) {
    // Calibrate on the held-out examples, then learn them too, and index everything again.
    const samples = await sampleValidation(async (rank) => {
      await using index = await indexWith(context, encoder, trainer, training);
      return await rank(encoder, index);
    });
    await trainer.trainOnHeldOut(heldOut);
    return { index: await indexWith(context, encoder, trainer, phrases), samples, bestEpoch, history };
  }
  await using index = await indexWith(context, encoder, trainer, training);
  const samples = await sampleValidation((rank) => rank(encoder, index));
  if (heldOut.length === 0) return { index: index.share(), samples, bestEpoch, history };
  const plan = {
    kind,
    catalog,
    source: index,
    copies: await rowsByConcept(index, catalog),
    examples: heldOut,
    earlier: index,
    lent: context.lent,
    balance: settings.balance,
  };
  return { index: await buildIndex(encoder, plan, settings), samples, bestEpoch, history };
}
