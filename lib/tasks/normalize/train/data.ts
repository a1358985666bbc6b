import { exampleIdOf } from '../../../data/example-ids.js';
import { type ExampleSet, readExamples } from '../../../data/examples.js';
import { dataError, msg, option } from '../../../errors.js';
import { warn } from '../../../io/notices.js';
import { loadTerminology } from '../../../terminology/load.js';
import { Random } from '../../../training/random.js';
import { MIN_CALIBRATION_SAMPLES, requireEnough } from '../calibrate/calibrate.js';
import { Catalog } from '../catalog.js';
import { headKindOf } from '../head-kinds/by-name.js';
import {
  hashExamples,
  idsByPhrase,
  labelsOf,
  type Phrase,
  resolveKnownPhrases,
  resolvePhrases,
  terminologyOfLabels,
  warnOfUnknown,
} from '../phrases.js';
import {
  type ExactTables,
  findContested,
  noExactTables,
  readOverrides,
  reportSharedNames,
} from '../predict/exact.js';
import type { TrainOptions, TrainSettings } from './options.js';

/** Everything that training reads, after it has been checked. */
export interface TrainingData {
  source: string;
  catalog: Catalog;
  phrases: Phrase[];
  exampleIds: Map<number, string>;
  validation?: Phrase[];
  exact: ExactTables;
  hashes: Record<string, string>;
}

/** Fewer held-out phrases are too noisy for early stopping, and more add nothing. */
const HELD_OUT = { min: 20, max: 2000 };

/** Refuses data that gives a classifier no concept to learn, and warns if the model would have only one label. */
function checkLabels(phrases: Phrase[], catalog: Catalog, source: string, options: TrainOptions): void {
  const needsExamples = !headKindOf(options).indexesTexts;
  if (needsExamples && phrases.every(({ concepts }) => concepts.length === 0)) {
    const cause = 'no example has a concept, and the classifier knows only those that have examples';
    throw dataError(source, undefined, msg`${cause}. Label some, or use ${option('head', 'concept')}.`);
  }
  const only = phrases[0]?.concepts[0];
  const isAlone = phrases.every(({ concepts }) => concepts.length === 1 && concepts[0] === only);
  if (only === undefined || !isAlone || (!needsExamples && catalog.concepts.length > 1)) return;
  const cause = `every example has the concept '${catalog.concepts[only].id}', so the model will be sure of it for other phrases too`;
  const message = `${source}: ${cause}. Add examples of other concepts, or some labelled 'none'.`;
  warn(options, message);
}

export async function readTrainingData(options: TrainOptions): Promise<TrainingData> {
  const { maxErrorRate, signal, onProgress } = options;
  const none: ExampleSet = { source: 'the examples', examples: [], names: new Map() };
  const data = options.data ? await readExamples(options.data, { ...options, set: 'label' }) : none;
  const validationSet = options.validation
    ? await readExamples(options.validation, { ...options, set: 'test' })
    : undefined;
  const hashes = {
    dataHash: await hashExamples(data),
    ...(validationSet && { validationHash: await hashExamples(validationSet) }),
  };
  if (maxErrorRate !== undefined) {
    requireEnough((validationSet ?? data).examples.length, maxErrorRate, (validationSet ?? data).source);
  }
  if (validationSet && hashes.validationHash === hashes.dataHash) {
    throw dataError(
      validationSet.source,
      undefined,
      'the validation data is the training data, so the model would seem surer than it is. Leave it out.',
    );
  }

  const terminology = options.terminology
    ? await loadTerminology(options.terminology, { signal, onProgress })
    : await terminologyOfLabels(data);
  const catalog = await Catalog.of(terminology, signal);
  const phrases = await resolveKnownPhrases(data, catalog);
  checkLabels(phrases, catalog, data.source, options);
  const validation = validationSet && (await resolvePhrases(validationSet, catalog));
  if (validation) warnOfUnknown(validation, validationSet.source, options);
  const exact = noExactTables();
  if (options.overrides) exact.overrides = await readOverrides(options.overrides, catalog, options);
  exact.contested = await findContested(phrases, catalog, data.source, options);
  await reportSharedNames(catalog, options);
  const exampleIds = await idsByPhrase(phrases, ({ line }) => exampleIdOf(data, line));
  return { source: data.source, catalog, phrases, exampleIds, validation, exact, hashes };
}

/** Holds out random rows for validation. A concept's last one goes only with `mayTakeLast`, if calibration needs it. */
export function holdOut(
  phrases: Phrase[],
  { holdout, seed }: TrainSettings,
  mayTakeLast: boolean,
): { training: Phrase[]; heldOut: Phrase[] } {
  const wanted = Math.min(HELD_OUT.max, Math.floor(holdout * phrases.length));
  const left = new Map<number, number>();
  const count = (phrase: Phrase, change: number) => {
    for (const label of labelsOf(phrase)) left.set(label, (left.get(label) ?? 0) + change);
  };
  for (const phrase of phrases) count(phrase, 1);
  const heldOut = new Set<Phrase>();
  const candidates = new Random(seed, 'holdout').sample(phrases, 4 * wanted);
  for (const phrase of candidates) {
    if (heldOut.size === wanted || labelsOf(phrase).some((label) => left.get(label) === 1)) continue;
    heldOut.add(phrase);
    count(phrase, -1);
  }
  if (mayTakeLast && heldOut.size < MIN_CALIBRATION_SAMPLES && wanted >= MIN_CALIBRATION_SAMPLES) {
    for (const phrase of candidates) if (heldOut.size < wanted) heldOut.add(phrase);
  }
  if (heldOut.size < HELD_OUT.min) return { training: phrases, heldOut: [] };
  return { training: phrases.filter((phrase) => !heldOut.has(phrase)), heldOut: [...heldOut] };
}
