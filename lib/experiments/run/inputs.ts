import { createHash } from 'node:crypto';
import { type ExampleSet, readExamples } from '../../data/examples.js';
import { hashFile } from '../../io/checksum.js';
import { forEachPaced } from '../../io/pace.js';
import { identifyEncoder } from '../../pretrained/identity.js';
import type { ProgressOptions } from '../../progress.js';
import {
  Catalog,
  hashExamples,
  resolveKnownPhrases,
  terminologyOfLabels,
} from '../../tasks/normalize/index.js';
import { loadTerminology, type TerminologySource } from '../../terminology/load.js';
import type { RowSet } from '../data/rows.js';

type Memoized<Key, Value> = (key: Key) => Promise<Value>;

/** Rejections are cached too, so an unavailable checkpoint is requested only once. */
function memoize<Key, Value>(compute: Memoized<Key, Value>): Memoized<Key, Value> {
  const known = new Map<Key, Promise<Value>>();
  return (key) => {
    const value = known.get(key) ?? compute(key);
    known.set(key, value);
    return value;
  };
}

async function hashJson(values: Iterable<unknown>, signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  await forEachPaced(values, (value) => hash.update(JSON.stringify(value)), signal);
  return hash.digest('hex');
}

/** Caches the files and data that runs read, so that each is opened and hashed only once. */
export class Inputs {
  constructor(private readonly progress: ProgressOptions) {}

  readonly hashOfFile = memoize((path: string) => hashFile(path, this.progress.signal));
  readonly overrides = memoize((path: string) => readExamples(path, { ...this.progress, blankIsNone: true }));
  readonly hashOfRows = memoize((set: RowSet) => {
    const items = set.examples.map(({ item }) => item);
    return items[0] ? hashJson(items, this.progress.signal) : hashExamples(set);
  });
  readonly hashOfCatalog = memoize(({ concepts }: Catalog) => hashJson(concepts, this.progress.signal));
  readonly identityOfEncoder = memoize((encoder: string) => identifyEncoder(encoder, this.progress));

  readonly #ofTerminology = memoize(async (source: TerminologySource) =>
    Catalog.of(await loadTerminology(source, this.progress), this.progress.signal),
  );

  readonly #ofLabels = memoize(async (train: ExampleSet) =>
    Catalog.of(await terminologyOfLabels(train), this.progress.signal),
  );

  /** The concepts of a run. An id in `train` that the terminology lacks is an error with its file and line. */
  async catalog(terminology: TerminologySource | false | undefined, train: ExampleSet): Promise<Catalog> {
    if (!terminology) return this.#ofLabels(train);
    const catalog = await this.#ofTerminology(terminology);
    if (train.examples.some(({ concepts }) => concepts.some((id) => catalog.indexOf(id) === undefined))) {
      await resolveKnownPhrases(train, catalog);
    }
    return catalog;
  }
}
