import type { TaggedText } from '../data/annotated/types.js';
import { type LabelledPair, labelKey } from '../data/pairs.js';
import type { DeviceOptions } from '../model/device.js';
import type { ProgressOptions } from '../progress.js';
import type { LabellingOptions } from '../tasks/labelling/options.js';
import type { LabellerInfo } from '../tasks/labelling/parts.js';
import { entityKey, scoreEntities } from '../tasks/tag/evaluate.js';
import { train } from '../tasks/train.js';
import { fingerprint } from '../tokenizer/keys.js';
import type { Fold } from './folds.js';
import type { Outcome } from './outcomes.js';
import type { RowSet } from './rows.js';
import type { RunResult } from './run.js';

type Options = LabellingOptions & DeviceOptions & ProgressOptions;
type Tried = Pick<RunResult, 'f1' | 'outcomes' | 'seconds'> & { info: LabellerInfo };

function itemsOf<Item>({ examples }: RowSet): Item[] {
  return examples.map(({ item }) => item as Item);
}

async function timed<Model>(training: Promise<Model>): Promise<[Model, number]> {
  const start = performance.now();
  return [await training, (performance.now() - start) / 1000];
}

/** A text is right if all its entities are. */
async function tryTagger(fold: Fold, options: Options): Promise<Tried> {
  const [data, validation] = [fold.train, fold.validation].map((set) => set && itemsOf<TaggedText>(set));
  const [trained, seconds] = await timed(train({ ...options, task: 'tag', data: data ?? [], validation }));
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

async function tryPairs(fold: Fold, options: Options): Promise<Tried> {
  const [data, validation] = [fold.train, fold.validation].map((set) => set && itemsOf<LabelledPair>(set));
  const [trained, seconds] = await timed(train({ ...options, task: 'pairs', data: data ?? [], validation }));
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
  const { info, outcomes, ...facts } = await (task === 'tag' ? tryTagger : tryPairs)(fold, options);
  const known = new Set(fold.train.examples.map(({ text }) => fingerprint(text)));
  const kept = info.history.find(({ epoch }) => epoch === info.training.bestEpoch)?.validation;
  return {
    ...facts,
    history: info.history,
    parameters: info.parameters,
    validation: kept && (kept.f1 ?? kept.accuracy),
    outcomes: outcomes.map((outcome, row) => ({
      ...outcome,
      seen: known.has(fingerprint(fold.test.examples[row].text)),
    })),
  };
}
