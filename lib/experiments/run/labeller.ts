import type { TaggedText } from '../../data/annotated/types.js';
import { type LabelledPair, labelKey } from '../../data/pairs.js';
import type { DeviceOptions } from '../../model/device.js';
import type { ProgressOptions } from '../../progress.js';
import { type LabellerInfo, type LabellingOptions, train } from '../../tasks/index.js';
import { entityKey, scoreEntities } from '../../tasks/tag/index.js';
import { fingerprint } from '../../tokenizer/keys.js';
import type { Fold } from '../data/folds.js';
import type { RowSet } from '../data/rows.js';
import type { Outcome } from '../metrics/outcomes.js';
import type { RunResult } from './types.js';

type Options = LabellingOptions & DeviceOptions & ProgressOptions;
type LabellerResult = Pick<RunResult, 'f1' | 'outcomes' | 'seconds'> & { info: LabellerInfo };

function itemsOf<Item>({ examples }: RowSet): Item[] {
  return examples.map(({ item }) => item as Item);
}

function trainingData<Item>(fold: Fold): { data: Item[]; validation?: Item[] } {
  return { data: itemsOf(fold.train), validation: fold.validation && itemsOf(fold.validation) };
}

/** A text counts as right only if all its entities are. */
async function runTagger(fold: Fold, options: Options): Promise<LabellerResult> {
  const start = performance.now();
  await using tagger = await train({ ...options, task: 'tag', ...trainingData<TaggedText>(fold) });
  const seconds = (performance.now() - start) / 1000;
  const { source } = fold.test;
  const tests = itemsOf<TaggedText>(fold.test).map((item) => ({ ...item, source, line: 0 }));
  const texts = tests.map(({ text }) => text);
  const predictions = await tagger.predict(texts, { signal: options.signal });
  const outcomes = predictions.map(({ entities }, index): Outcome => {
    const [expected, given] = [tests[index].entities, entities].map((some) => some.map(entityKey));
    const confidence = entities.reduce((least, entity) => Math.min(least, entity.confidence), 1);
    const right = expected.join() === given.join();
    return { expected, given: given.join('|') || null, confidence, right, withheld: true };
  });
  const { f1 } = await scoreEntities(tests, predictions, tagger.info.labels);
  return { info: tagger.info, seconds, outcomes, f1 };
}

async function runPairClassifier(fold: Fold, options: Options): Promise<LabellerResult> {
  const start = performance.now();
  await using model = await train({ ...options, task: 'pairs', ...trainingData<LabelledPair>(fold) });
  const seconds = (performance.now() - start) / 1000;
  const pairs = itemsOf<LabelledPair>(fold.test);
  const predictions = await model.predict(pairs, { signal: options.signal });
  const outcomes = predictions.map(({ label, confidence }, index): Outcome => {
    const right = labelKey(label) === labelKey(pairs[index].label);
    const expected = [right ? label : String(pairs[index].label)];
    return { expected, given: label, confidence, right, withheld: false };
  });
  return { info: model.info, seconds, outcomes };
}

/** Trains a tagger or a classifier of pairs, and scores the fold's test rows. */
export async function runLabeller(task: 'tag' | 'pairs', fold: Fold, options: Options) {
  const runTask = task === 'tag' ? runTagger : runPairClassifier;
  const { info, outcomes, ...details } = await runTask(fold, options);
  const known = new Set(fold.train.examples.map(({ text }) => fingerprint(text)));
  const isSeen = (row: number) => known.has(fingerprint(fold.test.examples[row].text));
  const kept = info.history.find(({ epoch }) => epoch === info.training.bestEpoch)?.validation;
  return {
    ...details,
    history: info.history,
    parameters: info.parameters,
    validation: kept && (kept.f1 ?? kept.accuracy),
    outcomes: outcomes.map((outcome, row) => ({ ...outcome, seen: isSeen(row) })),
  };
}
