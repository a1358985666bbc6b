// A model of a million names. The open terminologies have too few, so the rest are their findings and diseases
// with a modifier, as in "recurrent migraine". Such near-duplicates are what makes a shortlist hard.
import { type TerminologyConcept, train } from '../../../lib/index.js';
import { Encoder } from '../../../lib/model/encoder.js';
import { Random } from '../../../lib/training/random.js';
import {
  type IcdCode,
  readDrugs,
  readHpo,
  readJsonLines,
  readMesh,
  readMondo,
} from '../../medical/sources.js';
import { settings } from './settings.js';

const NAMES = settings.quick ? 20_000 : 1_000_000;
const MODIFIERS =
  `acute chronic recurrent severe mild congenital acquired bilateral left right early-onset late-onset
  drug-induced postoperative intermittent progressive localized generalized suspected neonatal`.split(/\s+/);

async function* concepts(root: string): AsyncGenerator<TerminologyConcept> {
  const named = (id: string, name: string, synonyms: readonly string[] = []) => ({
    id,
    name,
    synonyms: [...synonyms],
  });
  const conditions = [
    ...(await readHpo(root)).concepts.map(({ id, name, synonyms }) => named(id, name, synonyms)),
    ...(await readMondo(root)).map(({ id, name, synonyms }) => named(id, name, synonyms)),
  ];
  yield* conditions;
  for (const { id, name, entryTerms } of await readMesh(root)) yield named(id, name, entryTerms);
  for (const { id, name, inclusion } of await readJsonLines<IcdCode>(root, 'icd10cm/icd10cm.jsonl.gz'))
    yield named(id, name, inclusion);
  for (const [at, { name, brands }] of (await readDrugs(root)).entries())
    yield named(`drug:${at}`, name, brands);
  const random = new Random(1, 'names');
  for (const modifier of MODIFIERS) {
    for (const { id, name, synonyms } of random.sample(conditions))
      yield named(
        `${id}:${modifier}`,
        `${modifier} ${name}`,
        synonyms.map((text) => `${modifier} ${text}`),
      );
  }
}

export async function millionNames(output: string): Promise<void> {
  const terminology: TerminologyConcept[] = [];
  let names = 0;
  for await (const concept of concepts(settings.data)) {
    if (names >= NAMES) break;
    terminology.push(concept);
    names += 1 + (concept.synonyms?.length ?? 0);
  }
  console.error(`Indexing ${names} names of ${terminology.length} concepts.`);
  // int8 encodes the names three times as fast, and both searches get the same vectors.
  const { embedInto } = Encoder.prototype;
  Encoder.prototype.embedInto = function (store, name, items, progress) {
    return embedInto.call(this, store, name, items, progress, 'int8');
  };
  try {
    const { threads } = settings;
    await (await train({ terminology, lend: false, epochs: 0, device: 'cpu', threads, output })).dispose();
  } finally {
    Encoder.prototype.embedInto = embedInto;
  }
}
