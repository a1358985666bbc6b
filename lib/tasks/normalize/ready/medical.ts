// The `medical` model is an index of the shipped terminology and phrases, made with the shipped encoder.
import { createHash } from 'node:crypto';
import { readExamples } from '../../../data/examples.js';
import { checksumsIn } from '../../../io/integrity.js';
import { forEachPaced } from '../../../io/pace.js';
import { SHIPPED_FOLDER } from '../../../io/shipped.js';
import { choosePlacement, type DeviceOptions } from '../../../model/device.js';
import { Encoder } from '../../../model/encoder.js';
import { openPretrained } from '../../../pretrained/index.js';
import type { ProgressOptions } from '../../../progress.js';
import { readMedicalExamples } from '../../../terminology/medical/examples.js';
import { readMedicalTerminology } from '../../../terminology/medical/terminology.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import { Catalog } from '../catalog.js';
import { MEDICAL_MODEL_HEAD } from '../head-kinds/medical.js';
import { buildIndex } from '../index-builder.js';
import { resolveKnownPhrases } from '../phrases.js';
import { noExactTables } from '../predict/exact.js';
import { withModelId } from '../state.js';
import { saveState } from '../store/store.js';
import { readBackground } from '../train/background.js';
import { MEDICAL_ENCODER } from '../train/options.js';

/** Goes up when the same files would give another model, so that a cached one is not used. */
const REVISION = '2';
const MIN_CONFIDENCE = 0.6;
const MAX_TOKENS = 64;
/** How many names are encoded for a concept that people seldom report, by its type. Each costs time on first use. */
const NAMES_TO_ENCODE: Record<string, number> = { finding: 3, disease: 1 };

/** The shipped files that the model is made from. */
const SOURCES = /^(background\.txt|medical\/.*\.(tsv|gz)|encoders\/medical\/.*\.(json|safetensors))$/;

async function hash(): Promise<string> {
  const checksums = await checksumsIn(SHIPPED_FOLDER, (name) => SOURCES.test(name));
  return createHash('sha256').update(REVISION).update(JSON.stringify(checksums)).digest('hex');
}

/** A name that is one concept's preferred name and another's synonym means the first. */
async function settleSharedNames(catalog: Catalog): Promise<Map<number, string[]>> {
  const settled = new Map<number, string[]>();
  await forEachPaced(catalog.concepts, ({ id, name }) => {
    const owners = catalog.named(name);
    const preferred = owners.filter(({ concept, name }) => catalog.concepts[concept].name === name);
    if (owners.length > 1 && preferred.length === 1) settled.set(fingerprint(name), [id]);
  });
  return settled;
}

async function make(output: string, options: DeviceOptions & ProgressOptions): Promise<void> {
  const { signal } = options;
  const medical = await readMedicalTerminology(options);
  const catalog = await Catalog.of(medical.terminology, signal);
  const { written, merged, nearMisses } = await readMedicalExamples(medical);
  // A text that is some concept's own name means that concept.
  const isUnnamed = (text: string) => catalog.named(text).length === 0;
  const labelled = [...written, ...merged].filter(({ text }) => isUnnamed(text));
  const examples = await resolveKnownPhrases(await readExamples(labelled, { signal }), catalog);
  const exampleKeys = new Set(examples.map(({ key }) => key));
  const negatives = [...(await readBackground()), ...nearMisses];
  const background = negatives.filter((text) => isUnnamed(text) && !exampleKeys.has(fingerprint(text)));

  const placement = await choosePlacement(options);
  const settings = { pooling: 'mean', highway: false, maxTokens: MAX_TOKENS, placement } as const;
  await using encoder = await Encoder.open(await openPretrained(MEDICAL_ENCODER, options), settings, {
    signal,
  });
  const reported = new Set(written.map(({ concept }) => catalog.indexOf(concept)));
  const namesToEncode = (concept: number) =>
    (!reported.has(concept) && NAMES_TO_ENCODE[catalog.concepts[concept]?.types?.[0] ?? '']) || Infinity;
  // The fastest precision halves the wait, and its rounding hardly moves a vector.
  const plan = {
    catalog,
    examples,
    background,
    namesToEncode,
    balance: true,
    precision: encoder.precisions.at(-1),
  };
  await using index = await buildIndex(encoder, { kind: MEDICAL_MODEL_HEAD, ...plan }, options);

  const state = {
    kind: MEDICAL_MODEL_HEAD,
    encoder,
    index,
    precision: 'fp32' as const,
    catalog,
    exact: { ...noExactTables(), corrections: await settleSharedNames(catalog) },
    edits: { added: [], synonyms: [], retired: [] },
    calibrations: {},
    exactMatch: true,
    annotator: true,
    minConfidence: MIN_CONFIDENCE,
    origin: 'medical',
    training: { epochs: 0, balance: true, examples: examples.length },
    history: [],
  };
  await saveState(output, await withModelId(state, signal));
}

export const medicalModel = {
  notice:
    'Indexing the medical model, once. It codes text for review and research, and is no basis for clinical decisions.',
  hash,
  make,
};
