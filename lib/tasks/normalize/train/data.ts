import { type ExampleSet, readExamples } from '../../../data/examples.js';
import { dataError } from '../../../errors.js';
import { loadTerminology } from '../../../terminology/load.js';
import { Random } from '../../../training/random.js';
import { requireEnough } from '../calibrate/calibrate.js';
import { Catalog } from '../catalog.js';
import {
  hashExamples,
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

/** All that training reads, checked. */
export interface Corpus {
  source: string;
  catalog: Catalog;
  phrases: Phrase[];
  validation?: Phrase[];
  exact: ExactTables;
  hashes: Record<string, string>;
}

/** A smaller slice says too little to stop on, and a larger one says no more. */
const HELD_OUT = { fewest: 20, most: 2000 };

/** The classifier knows only the labels that have examples, and a model with one label has nothing to tell it from. */
function checkLabels(phrases: Phrase[], catalog: Catalog, source: string, options: TrainOptions): void {
  const isClassifier = options.head === 'classifier';
  if (isClassifier && phrases.every(({ concepts }) => concepts.length === 0)) {
    const cause = 'no example has a concept, and the classifier knows only those that have examples';
    throw dataError(source, undefined, `${cause}. Label some, or use head 'concept'.`);
  }
  const only = phrases[0]?.concepts[0];
  const isAlone = phrases.every(({ concepts }) => concepts.length === 1 && concepts[0] === only);
  if (only === undefined || !isAlone || (!isClassifier && catalog.concepts.length > 1)) return;
  const cause = `every example has the concept '${catalog.concepts[only].id}', so the model will be sure of it for other phrases too`;
  const message = `${source}: ${cause}. Add examples of other concepts, or some labelled 'none'.`;
  options.onProgress?.({ type: 'notice', level: 'warning', message });
}

export async function readCorpus(options: TrainOptions): Promise<Corpus> {
  const { maxErrorRate, signal, onProgress } = options;
  const none: ExampleSet = { source: 'the examples', examples: [], names: new Map() };
  const data = options.data ? await readExamples(options.data, options) : none;
  const checks = options.validation ? await readExamples(options.validation, options) : undefined;
  const hashes = {
    dataHash: await hashExamples(data),
    ...(checks && { validationHash: await hashExamples(checks) }),
  };
  if (maxErrorRate !== undefined) {
    requireEnough((checks ?? data).examples.length, maxErrorRate, (checks ?? data).source);
  }
  if (checks && hashes.validationHash === hashes.dataHash) {
    throw dataError(
      checks.source,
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
  const validation = checks && (await resolvePhrases(checks, catalog));
  if (validation) warnOfUnknown(validation, checks.source, options);
  const exact = noExactTables();
  if (options.overrides) exact.overrides = await readOverrides(options.overrides, catalog, options);
  exact.contested = await findContested(phrases, catalog, data.source, options);
  await reportSharedNames(catalog, options);
  return { source: data.source, catalog, phrases, validation, exact, hashes };
}

/** Holds out random rows, as new phrases will come, but never a concept's last one. */
export function splitOff(
  phrases: Phrase[],
  { holdout, seed }: TrainSettings,
): { learnt: Phrase[]; heldOut: Phrase[] } {
  const wanted = Math.min(HELD_OUT.most, Math.floor(holdout * phrases.length));
  const left = new Map<number, number>();
  const count = (phrase: Phrase, change: number) => {
    for (const label of labelsOf(phrase)) left.set(label, (left.get(label) ?? 0) + change);
  };
  for (const phrase of phrases) count(phrase, 1);
  const heldOut = new Set<Phrase>();
  for (const phrase of new Random(seed, 'holdout').sample(phrases, 4 * wanted)) {
    if (heldOut.size === wanted || labelsOf(phrase).some((label) => left.get(label) === 1)) continue;
    heldOut.add(phrase);
    count(phrase, -1);
  }
  if (heldOut.size < HELD_OUT.fewest) return { learnt: phrases, heldOut: [] };
  return { learnt: phrases.filter((phrase) => !heldOut.has(phrase)), heldOut: [...heldOut] };
}
