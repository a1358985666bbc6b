import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { BertmcnError, throwIfAborted } from '../../../errors.js';
import { recoverFolder } from '../../../io/folder.js';
import { readJsonLines, writeJsonLines } from '../../../io/json-lines.js';
import { warn } from '../../../io/notices.js';
import { ConceptIndex } from '../../../model/concept-index.js';
import type { Precision } from '../../../model/types.js';
import { conceptSchema } from '../../../terminology/items.js';
import { restoreTerminology, storedConcepts } from '../../../terminology/stored.js';
import type { Terminology } from '../../../terminology/terminology.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import type { LoadOptions } from '../../shared/options.js';
import {
  CONCEPTS_FILE,
  EDITS_FILE,
  EXAMPLE_IDS_FILE,
  EXAMPLES_FILE,
  HEAD_FILE,
  openSavedEncoder,
  provenanceOf,
  STUDENT_FOLDER,
  saveModel,
  verifyById,
  writeWeights,
} from '../../shared/store.js';
import { Catalog } from '../catalog.js';
import { headKindOf } from '../head-kinds/by-name.js';
import { noExactTables } from '../predict/exact.js';
import { prepareRanker, shareRanker } from '../predict/ranker.js';
import { calibrationOf, type LocalEdits, type ModelState, possibleIds, withModelId } from '../state.js';
import { type Manifest, type OwnManifest, readManifest, storedCalibrations } from './manifest.js';

const editSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('override'), text: z.string(), concepts: z.array(z.string()) }),
  z.object({ kind: z.literal('correction'), key: z.number(), concepts: z.array(z.string()) }),
  z.object({ kind: z.literal('contested'), key: z.number() }),
  z.object({ kind: z.literal('added'), concept: conceptSchema }),
  z.object({ kind: z.literal('synonym'), text: z.string(), concept: z.string() }),
  z.object({ kind: z.literal('retired'), concept: z.string() }),
]);

function* editLines({ exact, edits }: ModelState): Iterable<z.input<typeof editSchema>> {
  for (const override of exact.overrides.values()) yield { kind: 'override', ...override };
  for (const [key, concepts] of exact.corrections) yield { kind: 'correction', key, concepts };
  for (const key of exact.contested) yield { kind: 'contested', key };
  for (const concept of edits.added) yield { kind: 'added', concept: { ...concept } };
  for (const synonym of edits.synonyms) yield { kind: 'synonym', ...synonym };
  for (const concept of edits.retired) yield { kind: 'retired', concept };
}

function requireCount(file: string, found: number, expected: number): void {
  if (found === expected) return;
  throw new BertmcnError(
    'BAD_MODEL',
    `${file} has ${found} entries, not ${expected}. Get a fresh copy of the model; to change one, use update.`,
  );
}

async function readEdits(file: string, expected: number): Promise<Pick<ModelState, 'exact' | 'edits'>> {
  const exact = noExactTables();
  const edits: LocalEdits = { added: [], synonyms: [], retired: [] };
  let count = 0;
  await readJsonLines(file, (value) => {
    const edit = editSchema.safeParse(value).data;
    count++;
    if (!edit) throw new Error('it is not an edit');
    if (edit.kind === 'override')
      exact.overrides.set(fingerprint(edit.text), { text: edit.text, concepts: edit.concepts });
    else if (edit.kind === 'correction') exact.corrections.set(edit.key, edit.concepts);
    else if (edit.kind === 'contested') exact.contested.add(edit.key);
    else if (edit.kind === 'added') edits.added.push(edit.concept);
    else if (edit.kind === 'synonym') edits.synonyms.push({ text: edit.text, concept: edit.concept });
    else edits.retired.push(edit.concept);
  });
  requireCount(file, count, expected);
  return { exact, edits };
}

async function readExampleTexts(file: string): Promise<Map<number, string>> {
  const texts = new Map<number, string>();
  await readJsonLines(file, (text) => {
    if (typeof text !== 'string') throw new Error('it is not a string');
    texts.set(fingerprint(text), text);
  });
  return texts;
}

const exampleIdSchema = z.tuple([z.number(), z.string()]);

async function readExampleIds(file: string, expected?: number): Promise<Map<number, string> | undefined> {
  if (expected === undefined) return undefined;
  const ids = new Map<number, string>();
  await readJsonLines(file, (value) => {
    const entry = exampleIdSchema.safeParse(value).data;
    if (!entry) throw new Error('it is not a fingerprint with an id');
    ids.set(...entry);
  });
  requireCount(file, ids.size, expected);
  return ids;
}

export function saveState(path: string, state: ModelState): Promise<void> {
  const { kind, encoder, index, student, catalog, exampleTexts, exampleIds } = state;
  const edits = [...editLines(state)];
  const needsFormat2 =
    kind.profile || index.priors || index.canShortlist || catalog.concepts.some(({ system }) => system);
  const manifest: OwnManifest & { formatVersion: number } = {
    formatVersion: needsFormat2 || state.postCalibration ? 2 : 1,
    task: 'normalize',
    highway: encoder.settings.highway,
    head: kind.name,
    profile: kind.profile,
    annotator: state.annotator || undefined,
    concepts: catalog.concepts.length,
    terminology: catalog.terminology.info,
    edits: edits.length,
    keepExamples: exampleTexts !== undefined,
    exampleIds: exampleIds?.size || undefined,
    lineage: state.lineage,
    exactMatch: state.exactMatch,
    minConfidence: state.minConfidence,
    calibration: storedCalibrations(state.calibrations),
    postCalibration: state.postCalibration,
    handOffBelow: student?.handOffBelow,
  };
  return saveModel(path, state, manifest, async (folder) => {
    await writeWeights(folder, encoder, index.tensors);
    if (student) {
      await mkdir(join(folder, STUDENT_FOLDER));
      await writeWeights(join(folder, STUDENT_FOLDER), student.encoder);
    }
    await writeJsonLines(join(folder, CONCEPTS_FILE), storedConcepts(catalog.terminology));
    await writeJsonLines(join(folder, EDITS_FILE), edits);
    if (exampleTexts) await writeJsonLines(join(folder, EXAMPLES_FILE), exampleTexts.values());
    if (exampleIds?.size) await writeJsonLines(join(folder, EXAMPLE_IDS_FILE), exampleIds);
  });
}

/** Ends a run: gives the model its id, saves it if there is an output, and readies it. The caller owns a share of it. */
export async function finishModel(
  trained: Omit<ModelState, 'modelId'>,
  { output, signal }: { output?: string; signal?: AbortSignal },
): Promise<ModelState> {
  const state = await withModelId(trained, signal);
  if (output) await saveState(output, state);
  await prepareRanker(state);
  return shareRanker(state);
}

async function readConcepts(folder: string, manifest: Manifest, signal?: AbortSignal): Promise<Terminology> {
  const file = join(folder, CONCEPTS_FILE);
  const terminology = await restoreTerminology(file, manifest.terminology, signal);
  requireCount(file, terminology.concepts.length, manifest.concepts);
  return terminology;
}

/** A saved model, ready to predict. The caller owns a share of its tensors. */
export async function loadState(
  path: string,
  precision: Precision,
  options: Omit<LoadOptions, 'precision' | 'cache'>,
): Promise<ModelState> {
  const { signal } = options;
  const folder = await recoverFolder(path);
  const manifest = await readManifest(folder);
  const { concepts, handOffBelow, exactMatch, minConfidence, calibration: calibrations } = manifest;
  const kind = headKindOf(manifest);
  // Other threads open libtorch and read the tensors while this one reads the concepts.
  const terminology = readConcepts(folder, manifest, signal);
  terminology.catch(() => {});
  await using encoder = await openSavedEncoder(folder, manifest, { precision }, options);
  await using small =
    handOffBelow === undefined
      ? undefined
      : await openSavedEncoder(folder, manifest, { precision, part: STUDENT_FOLDER }, options);
  await using index = await ConceptIndex.read(join(folder, HEAD_FILE), encoder, {
    cosine: kind.indexesTexts,
    concepts,
    exact: options.exactSearch,
  });
  const student = small && { encoder: small, handOffBelow: handOffBelow ?? 0 };
  const ranker = { kind, encoder, index, student, precision };
  const state = {
    ...ranker,
    ...provenanceOf(manifest),
    catalog: kind.indexesTexts
      ? await Catalog.ofRows(await terminology, await index.rowOwners(), signal)
      : await Catalog.of(await terminology, signal),
    ...(await readEdits(join(folder, EDITS_FILE), manifest.edits)),
    exampleTexts: manifest.keepExamples ? await readExampleTexts(join(folder, EXAMPLES_FILE)) : undefined,
    exampleIds: await readExampleIds(join(folder, EXAMPLE_IDS_FILE), manifest.exampleIds),
    lineage: manifest.lineage,
    calibrations,
    postCalibration: manifest.postCalibration,
    exactMatch,
    minConfidence,
    annotator: manifest.annotator,
  };
  throwIfAborted(signal);
  await verifyById(folder, manifest, possibleIds(state, signal));
  const postPrecision = state.postCalibration?.precision ?? precision;
  if ((calibrationOf(state) && !calibrations[precision]) || postPrecision !== precision) {
    const message = `The model was not calibrated in ${precision}, so its error bound may not hold. Run calibrate on this device.`;
    warn(options, message);
  }
  return shareRanker(state);
}
