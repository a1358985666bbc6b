import { createHash } from 'node:crypto';
import { type ExampleSet, readExamples } from '../data/examples.js';
import { hashFile } from '../io/checksum.js';
import { forEachPaced } from '../io/pace.js';
import { identifyEncoder } from '../pretrained/identity.js';
import type { ProgressOptions } from '../progress.js';
import { Catalog } from '../tasks/normalize/catalog.js';
import { hashExamples, resolveKnownPhrases, terminologyOfLabels } from '../tasks/normalize/phrases.js';
import { loadTerminology, type TerminologySource } from '../terminology/load.js';
import type { RowSet } from './rows.js';

type Memo<Key, Value> = (key: Key) => Promise<Value>;

/** Failures are remembered too: a checkpoint that cannot be had is asked for once. */
function once<Key, Value>(compute: Memo<Key, Value>): Memo<Key, Value> {
  const known = new Map<Key, Promise<Value>>();
  return (key) => {
    const value = known.get(key) ?? compute(key);
    known.set(key, value);
    return value;
  };
}

/** What runs read, each opened and hashed once. */
export class Inputs {
  constructor(private readonly progress: ProgressOptions) {}

  readonly hashOfFile = once((path: string) => hashFile(path, this.progress.signal));
  readonly overrides = once((path: string) => readExamples(path, { ...this.progress, blankIsNone: true }));
  readonly hashOfRows = once(async (set: RowSet) => {
    if (!set.examples[0]?.item) return hashExamples(set);
    const hash = createHash('sha256');
    await forEachPaced(set.examples, ({ item }) => hash.update(JSON.stringify(item)), this.progress.signal);
    return hash.digest('hex');
  });

  readonly hashOfCatalog = once(async (catalog: Catalog) => {
    const hash = createHash('sha256');
    await forEachPaced(
      catalog.concepts,
      (concept) => hash.update(JSON.stringify(concept)),
      this.progress.signal,
    );
    return hash.digest('hex');
  });

  readonly identityOfEncoder = once((encoder: string) => identifyEncoder(encoder, this.progress));

  readonly #ofTerminology = once(async (source: TerminologySource) =>
    Catalog.of(await loadTerminology(source, this.progress), this.progress.signal),
  );

  readonly #ofLabels = once(async (train: ExampleSet) =>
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
