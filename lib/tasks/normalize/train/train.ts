import type { Placement, Precision } from '../../../model/addon.js';
import { choosePlacement } from '../../../model/device.js';
import { Encoder } from '../../../model/encoder.js';
import { openPretrained } from '../../../pretrained/index.js';
import type { PretrainedEncoder } from '../../../pretrained/types.js';
import type { EpochRecord, ProgressOptions } from '../../../progress.js';
import type { Checkpointer } from '../../../training/checkpointer.js';
import { trainerSettings } from '../../../training/defaults.js';
import { requireMemoryFor, weightBytes } from '../../../training/footprint.js';
import { Random } from '../../../training/random.js';
import { checkRunOutput, resumably } from '../../../training/resume.js';
import { hashItems, type RunIdentity, withEncoder } from '../../../training/run-identity.js';
import { watchIterables } from '../../iterables.js';
import { MODEL_FOLDER, originOf } from '../../saved.js';
import { calibrateOn, FEWEST_TRIALS, runTrials, type Trials } from '../calibrate/calibrate.js';
import { allNames } from '../catalog.js';
import type { Head, RankedCandidates } from '../head.js';
import { buildHead, requireRoomForRows, rowsByConcept } from '../head-builder.js';
import { Model } from '../model.js';
import type { Phrase } from '../phrases.js';
import { findContested } from '../predict/exact.js';
import { prepareRanker, shareRanker } from '../predict/ranker.js';
import { identify, type ModelState } from '../state.js';
import { saveParts } from '../store/store.js';
import { readBackground } from './background.js';
import { type Corpus, readCorpus, splitOff } from './data.js';
import { parseTrainOptions, settle, type TrainOptions, type TrainSettings } from './options.js';
import { Learner } from './trainer.js';

/** Learning the held-out examples means encoding every name again. Past this many, they are only indexed. */
const MOST_NAMES_TO_REINDEX = 10_000;

interface Run {
  checkpoint: PretrainedEncoder;
  placement: Placement;
  corpus: Corpus;
  background: string[];
  settings: TrainSettings & ProgressOptions & { journal?: Checkpointer };
}

/** Some phrases' rankings at each precision, in their order. Unlike trials, they hold no text. */
type Rankings = Map<Precision, RankedCandidates[]>;

function openEncoder({ checkpoint, placement, settings }: Run): Promise<Encoder> {
  const { pooling, highway, maxTokens, seed, signal } = settings;
  return Encoder.open(checkpoint, { pooling, highway, maxTokens, placement }, { seed, signal });
}

async function index(run: Run, encoder: Encoder, learner: Learner, examples: Phrase[]): Promise<Head> {
  const { corpus, background, settings } = run;
  const plan = { kind: settings.head, catalog: corpus.catalog, examples, background };
  return buildHead(encoder, { ...plan, ...learner.learntRows() }, settings);
}

async function knowledgeAfter({ corpus, settings }: Run, learnt: Phrase[]) {
  const { catalog, exact, source } = corpus;
  const contested = await findContested(learnt, catalog, source, {});
  return { kind: settings.head, catalog, exact: { ...exact, contested } };
}

/**
 * Tries `phrases` on a model that has learnt only `learnt`. `withModel` lends it, unless an earlier process has
 * finished this `part` of the run.
 */
async function test(
  run: Run,
  { part, learnt, phrases }: { part: string; learnt: Phrase[]; phrases: Phrase[] },
  withModel: (rank: (encoder: Encoder, head: Head) => Promise<Rankings>) => Promise<Rankings>,
): Promise<Trials> {
  const knowledge = await knowledgeAfter(run, learnt);
  const work = () =>
    withModel(async (encoder, head) => {
      const trials = await runTrials(phrases, { encoder, head }, knowledge, run.settings);
      return new Map([...trials].map(([precision, some]) => [precision, some.map(({ scored }) => scored)]));
    });
  const rankings = await (run.settings.journal?.once(part, work) ?? work());
  return new Map(
    [...rankings].map(([precision, ranked]) => [
      precision,
      ranked.map((scored, at) => ({ phrase: phrases[at], scored, knowledge })),
    ]),
  );
}

/** Ranks every example with a model that was trained without it. */
async function testOutOfFold(run: Run): Promise<Trials> {
  const { corpus, settings } = run;
  const shuffled = new Random(settings.seed, 'folds').sample(corpus.phrases);
  const trials: Trials = new Map();
  for (let fold = 1; fold <= settings.foldCount; fold++) {
    const learnt = shuffled.filter((_, place) => place % settings.foldCount !== fold - 1);
    const phrases = shuffled.filter((_, place) => place % settings.foldCount === fold - 1);
    const tried = await test(run, { part: `out-of-fold run ${fold}`, learnt, phrases }, async (rank) => {
      await using encoder = await openEncoder(run);
      await using learner = new Learner(encoder, corpus.catalog, { ...settings, fold });
      await learner.learn(learnt, []);
      await using head = await index(run, encoder, learner, learnt);
      return await rank(encoder, head);
    });
    for (const [precision, more] of tried) {
      trials.set(precision, [...(trials.get(precision) ?? []), ...more]);
    }
  }
  return trials;
}

/** Trains the model that is returned. The caller owns the head. */
async function fit(
  run: Run,
  encoder: Encoder,
  holdsOut: boolean,
): Promise<{ head: Head; trials?: Trials; bestEpoch: number; history: EpochRecord[] }> {
  const { corpus, settings } = run;
  const { catalog, phrases, validation } = corpus;
  const { learnt, heldOut } = holdsOut ? splitOff(phrases, settings) : { learnt: phrases, heldOut: [] };
  const checks = validation ?? heldOut;
  await using learner = new Learner(encoder, catalog, settings);
  const { bestEpoch, history } = await learner.learn(learnt, checks);
  const tryChecks = async (withModel: Parameters<typeof test>[2]) =>
    checks.length >= FEWEST_TRIALS
      ? test(run, { part: 'validation', learnt, phrases: checks }, withModel)
      : undefined;

  const names = () => catalog.concepts.reduce((sum, concept) => sum + allNames(concept).length, 0);
  if (
    heldOut.length > 0 &&
    bestEpoch > 0 &&
    (settings.head === 'classifier' || names() <= MOST_NAMES_TO_REINDEX)
  ) {
    const trials = await tryChecks(async (rank) => {
      await using head = await index(run, encoder, learner, learnt);
      return await rank(encoder, head);
    });
    await learner.learnHeldOut(heldOut);
    return { head: await index(run, encoder, learner, phrases), trials, bestEpoch, history };
  }
  await using head = await index(run, encoder, learner, learnt);
  const trials = await tryChecks((rank) => rank(encoder, head));
  if (heldOut.length === 0) return { head: head.share(), trials, bestEpoch, history };
  const copies = await rowsByConcept(encoder, head, catalog.concepts.length);
  const plan = {
    kind: head.kind,
    catalog,
    source: head.tensors,
    copies,
    examples: heldOut,
    earlier: head,
  };
  return { head: await buildHead(encoder, plan, settings), trials, bestEpoch, history };
}

function isOutOfFold({ maxErrorRate, validation }: TrainOptions): boolean {
  return maxErrorRate !== undefined && !validation;
}

/** Trains, calibrates and saves. The caller owns a share of the parts' tensors. */
async function carryOut(run: Run, given: TrainOptions, settled: TrainSettings): Promise<ModelState> {
  const { checkpoint, corpus, settings } = run;
  const { output, maxErrorRate, signal, onProgress } = given;
  const usesFolds = isOutOfFold(given);
  const outOfFold = usesFolds ? await testOutOfFold(run) : undefined;
  await using encoder = await openEncoder(run);
  const fitted = await fit(run, encoder, !usesFolds && !corpus.validation);
  await using head = fitted.head;
  const trials = outOfFold ?? fitted.trials;
  const source = outOfFold ? 'out-of-fold' : corpus.validation ? 'validation' : 'held-out';
  if (!trials) {
    const message = `The model is uncalibrated, as fewer than ${FEWEST_TRIALS} labelled phrases were held out: its confidences are estimates. Use calibrate to measure them.`;
    onProgress?.({ type: 'notice', level: 'info', message });
  }

  const unidentified = {
    encoder,
    head,
    catalog: corpus.catalog,
    exact: corpus.exact,
    edits: { added: [], synonyms: [], retired: [] },
    exampleTexts: given.keepExamples
      ? new Map(corpus.phrases.map(({ key, text }) => [key, text]))
      : undefined,
    precision: 'fp32' as const,
    calibrations: trials
      ? await calibrateOn(trials, head.kind, 'fp32', { ...settings, source, maxErrorRate })
      : {},
    exactMatch: settings.exactMatch,
    minConfidence: settings.minConfidence,
    origin: originOf(checkpoint),
    training: {
      ...(given.recipe && { recipe: given.recipe }),
      ...(checkpoint.revision && { encoderRevision: checkpoint.revision }),
      ...settled,
      ...corpus.hashes,
      examples: corpus.phrases.length,
      bestEpoch: fitted.bestEpoch,
    },
    history: fitted.history,
  };
  const parts = await identify(unidentified, signal);
  if (output) await saveParts(output, parts);
  await prepareRanker(parts);
  return shareRanker(parts);
}

/** What only judges the finished model may change before a run is carried on. */
async function identifyRun(
  { checkpoint, corpus, settings }: Run,
  given: TrainOptions,
  { exactMatch, minConfidence, foldCount, ...options }: TrainSettings,
): Promise<RunIdentity> {
  const inputs = {
    data: corpus.hashes.dataHash,
    validationData: corpus.hashes.validationHash,
    terminology: await hashItems(corpus.catalog.concepts, undefined, settings.signal),
  };
  const outOfFold = isOutOfFold(given) && { foldCount, maxErrorRate: 'given' };
  return withEncoder(
    { task: 'normalize', inputs, options: { ...options, ...outOfFold } },
    checkpoint,
    settings,
  );
}

/** Fine-tunes an encoder on labelled phrases, on a terminology's synonyms, or on both. */
export async function trainNormalizer(options: TrainOptions): Promise<Model> {
  const parsed = await parseTrainOptions(options);
  await checkRunOutput(parsed, MODEL_FOLDER);
  const given = watchIterables(parsed);
  const placement = await choosePlacement(given);
  const corpus = await readCorpus(given);
  const checkpoint = await openPretrained(given.encoder ?? 'minilm', given);
  const { config } = checkpoint;
  const settled = settle(given, checkpoint, corpus.phrases.length);
  await requireMemoryFor(config, placement, settled.epochs > 0 ? trainerSettings(settled) : undefined);
  if (settled.head === 'concept' && given.terminology)
    await requireRoomForRows(corpus.catalog.concepts.length, config.hiddenSize);
  const settings = { ...settled, signal: given.signal, onProgress: given.onProgress };
  const run = { checkpoint, placement, corpus, background: await readBackground(), settings };
  const plan = {
    placement,
    outputBytes: weightBytes(config),
    identify: () => identifyRun(run, given, settled),
  };
  return new Model(
    await resumably(given, plan, (journal) =>
      carryOut({ ...run, settings: { ...settings, journal } }, given, settled),
    ),
  );
}
