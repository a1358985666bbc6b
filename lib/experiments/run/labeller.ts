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

async function timed<Model>(training: Promise<Model>): Promise<[Model, number]> {
  const start = performance.now();
  return [await training, (performance.now() - start) / 1000];
}

/** A text counts as right only if all its entities are. */
async function runTagger(fold: Fold, options: Options): Promise<LabellerResult> {
  const [trained, seconds] = await timed(
    train({ ...options, task: 'tag', ...trainingData<TaggedText>(fold) }),
  );
  await using tagger = trained;
  const texts = itemsOf<TaggedText>(fold.test).map((item) => ({
    ...item,
    source: fold.test.source,
    line: 0,
  }));
  const predictions = await tagger.predict(
    texts.map(({ text }) => text),
    { signal: options.signal },
  );
  const outcomes = predictions.map(({ entities }, index): Outcome => {
    const [expected, given] = [texts[index].entities, entities].map((some) => some.map(entityKey));
    const confidence = entities.reduce((least, entity) => Math.min(least, entity.confidence), 1);
    return {
      expected,
      given: given.join('|') || null,
      confidence,
      right: expected.join() === given.join(),
      withheld: true,
    };
  });
  return {
    info: tagger.info,
    seconds,
    outcomes,
    f1: (await scoreEntities(texts, predictions, tagger.info.labels)).f1,
  };
}

async function runPairClassifier(fold: Fold, options: Options): Promise<LabellerResult> {
  const [trained, seconds] = await timed(
    train({ ...options, task: 'pairs', ...trainingData<LabelledPair>(fold) }),
  );
  await using model = trained;
  const pairs = itemsOf<LabelledPair>(fold.test);
  const outcomes = (await model.predict(pairs, { signal: options.signal })).map(
    ({ label, confidence }, index): Outcome => {
      const right = labelKey(label) === labelKey(pairs[index].label);
      return {
        expected: [right ? label : String(pairs[index].label)],
        given: label,
        confidence,
        right,
        withheld: false,
      };
    },
  );
  return { info: model.info, seconds, outcomes };
}

/** Trains a tagger or a classifier of pairs, and scores the fold's test rows. */
export async function runLabeller(
  task: 'tag' | 'pairs',
  fold: Fold,
  options: Options,
): Promise<Omit<RunResult, 'device' | 'threads'>> {
  const { info, outcomes, ...details } = await (task === 'tag' ? runTagger : runPairClassifier)(
    fold,
    options,
  );
  const known = new Set(fold.train.examples.map(({ text }) => fingerprint(text)));
  const kept = info.history.find(({ epoch }) => epoch === info.training.bestEpoch)?.validation;
  return {
    ...details,
    history: info.history,
    parameters: info.parameters,
    validation: kept && (kept.f1 ?? kept.accuracy),
    outcomes: outcomes.map((outcome, row) => ({
      ...outcome,
      seen: known.has(fingerprint(fold.test.examples[row].text)),
    })),
  };
}
