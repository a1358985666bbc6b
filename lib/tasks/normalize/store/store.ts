import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { BertmcnError, throwIfAborted } from '../../../errors.js';
import { recoverFolder, replaceFolder } from '../../../io/folder.js';
import { readJsonLines, writeJsonLines } from '../../../io/json-lines.js';
import type { Precision } from '../../../model/addon.js';
import { choosePlacement, type DeviceOptions } from '../../../model/device.js';
import { Encoder, highwayShapes, longestInput } from '../../../model/encoder.js';
import { openPretrained } from '../../../pretrained/index.js';
import { readSafetensors, writeSafetensors } from '../../../pretrained/safetensors.js';
import type { EncoderConfig, TensorSource } from '../../../pretrained/types.js';
import type { ProgressOptions } from '../../../progress.js';
import { conceptSchema } from '../../../terminology/items.js';
import { restoreTerminology, storedConcepts } from '../../../terminology/stored.js';
import type { Terminology } from '../../../terminology/terminology.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import {
  CONCEPTS_FILE,
  EDITS_FILE,
  EXAMPLES_FILE,
  FORMAT_VERSION,
  HEAD_FILE,
  MANIFEST_FILE,
  MODEL_FOLDER,
  STUDENT_FOLDER,
} from '../../saved.js';
import { Catalog } from '../catalog.js';
import { Head } from '../head.js';
import { noExactTables } from '../predict/exact.js';
import { prepareRanker, type Ranker, shareRanker } from '../predict/ranker.js';
import type { LocalEdits, ModelState } from '../state.js';
import { type Manifest, readManifest } from './manifest.js';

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

/** The Hugging Face folder, and beside it what that has no place for: the highway layer and the head. */
async function saveEncoder(folder: string, encoder: Encoder, head?: Head): Promise<void> {
  const highway = highwayShapes(encoder.settings.highway, encoder.width).map(([name, shape]) => ({
    name,
    shape,
    dtype: 'float32' as const,
  }));
  await encoder.save(folder);
  await writeSafetensors(
    join(folder, HEAD_FILE),
    [...(head?.entries ?? []), ...highway],
    (name, file, offset) =>
      encoder.addon.writeTensor(
        head && !name.startsWith('highway.') ? head.tensors : encoder.tensors,
        name,
        file,
        offset,
      ),
  );
}

export async function saveParts(path: string, parts: ModelState): Promise<void> {
  const { encoder, head, student, catalog, exampleTexts } = parts;
  const { pooling, highway, maxTokens } = encoder.settings;
  const edits = [...editLines(parts)];
  const manifest: Manifest = {
    formatVersion: FORMAT_VERSION,
    task: 'normalize',
    modelId: parts.modelId,
    encoder: parts.origin,
    casing: encoder.checkpoint.tokenizer.casing,
    pooling,
    highway,
    maxTokens,
    head: head.kind,
    concepts: catalog.concepts.length,
    terminology: catalog.terminology.info,
    edits: edits.length,
    keepExamples: exampleTexts !== undefined,
    exactMatch: parts.exactMatch,
    minConfidence: parts.minConfidence,
    calibration: parts.calibrations,
    handOffBelow: student?.handOffBelow,
    training: parts.training,
    history: parts.history,
  };
  await replaceFolder(path, MODEL_FOLDER, async (folder) => {
    await saveEncoder(folder, encoder, head);
    if (student) {
      await mkdir(join(folder, STUDENT_FOLDER));
      await saveEncoder(join(folder, STUDENT_FOLDER), student.encoder);
    }
    await writeJsonLines(join(folder, CONCEPTS_FILE), storedConcepts(catalog.terminology));
    await writeJsonLines(join(folder, EDITS_FILE), edits);
    if (exampleTexts) await writeJsonLines(join(folder, EXAMPLES_FILE), exampleTexts.values());
    await writeFile(join(folder, MANIFEST_FILE), `${JSON.stringify(manifest, null, 2)}\n`);
  });
}

async function readConcepts(folder: string, manifest: Manifest, signal?: AbortSignal): Promise<Terminology> {
  const file = join(folder, CONCEPTS_FILE);
  const terminology = await restoreTerminology(file, manifest.terminology, signal);
  requireCount(file, terminology.concepts.length, manifest.concepts);
  return terminology;
}

async function catalogOf(
  terminology: Terminology,
  { encoder, head }: Ranker,
  signal?: AbortSignal,
): Promise<Catalog> {
  if (head.kind === 'classifier') return Catalog.of(terminology, signal);
  const owners = await encoder.addon.getTensor<Int32Array>(head.tensors, 'row_concepts');
  return Catalog.ofRows(terminology, head.rowKeys, owners, signal);
}

/** Each file can be sound and still not belong with the others. */
function requireFit(
  folder: string,
  manifest: Manifest,
  config: EncoderConfig,
  saved: Map<string, TensorSource>,
): void {
  const refuse = (file: string, cause: string) =>
    new BertmcnError('BAD_MODEL', `${join(folder, file)}: ${cause}. Get a fresh copy of the model.`);
  if (manifest.maxTokens > longestInput(config)) {
    throw refuse(MANIFEST_FILE, `maxTokens is above the encoder's ${longestInput(config)}`);
  }
  for (const [name, shape] of highwayShapes(manifest.highway, config.hiddenSize)) {
    if (saved.get(name)?.shape.join() !== shape.join())
      throw refuse(HEAD_FILE, `${name} is missing or misshapen`);
  }
}

async function openEncoder(
  folder: string,
  manifest: Manifest,
  options: DeviceOptions & ProgressOptions,
): Promise<Encoder> {
  const { signal } = options;
  const { pooling, highway, maxTokens, casing } = manifest;
  const [placement, checkpoint, saved] = await Promise.all([
    choosePlacement(options),
    openPretrained(folder, { casing, signal }),
    readSafetensors(join(folder, HEAD_FILE)),
  ]);
  requireFit(folder, manifest, checkpoint.config, saved);
  return Encoder.open(checkpoint, { pooling, highway, maxTokens, placement }, { saved, signal });
}

/** The parts of a saved model, ready to predict. The caller owns a share of their tensors. */
export async function loadParts(
  path: string,
  precision: Precision,
  options: DeviceOptions & ProgressOptions,
): Promise<ModelState> {
  const { signal } = options;
  const folder = await recoverFolder(path);
  const manifest = await readManifest(folder);
  const { concepts, handOffBelow, modelId, exactMatch, minConfidence, training, history } = manifest;
  // Other threads open libtorch and read the tensors while this one reads the concepts.
  const conceptsRead = readConcepts(folder, manifest, signal);
  conceptsRead.catch(() => {});
  await using encoder = await openEncoder(folder, manifest, options);
  await using small =
    handOffBelow === undefined
      ? undefined
      : await openEncoder(join(folder, STUDENT_FOLDER), manifest, options);
  const headFile = join(folder, HEAD_FILE);
  await using head = await Head.read(headFile, await readSafetensors(headFile), {
    kind: manifest.head,
    concepts,
    encoder,
  });
  const ranker = {
    encoder,
    head,
    precision,
    student: small && { encoder: small, handOffBelow: handOffBelow ?? 0 },
  };
  await prepareRanker(ranker);
  const rest = {
    catalog: await catalogOf(await conceptsRead, ranker, signal),
    ...(await readEdits(join(folder, EDITS_FILE), manifest.edits)),
    exampleTexts: manifest.keepExamples ? await readExampleTexts(join(folder, EXAMPLES_FILE)) : undefined,
  };
  throwIfAborted(signal);
  const { encoder: origin, calibration: calibrations } = manifest;
  return shareRanker({
    ...ranker,
    ...rest,
    calibrations,
    modelId,
    exactMatch,
    minConfidence,
    origin,
    training,
    history,
  });
}
