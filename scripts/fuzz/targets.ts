import { existsSync, readFileSync, statSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { readAnnotated } from '../../lib/data/annotated/index.js';
import { readPosts } from '../../lib/data/annotated/posts.js';
import { readCorpus } from '../../lib/data/corpus.js';
import { readExamples } from '../../lib/data/examples.js';
import { filesUnder } from '../../lib/data/files-under.js';
import { readLabels } from '../../lib/data/labels.js';
import { readPairs } from '../../lib/data/pairs.js';
import { textsOf } from '../../lib/data/phrases.js';
import { openTable } from '../../lib/data/tables/table.js';
import { extendTable } from '../../lib/data/tables/write.js';
import { readTokenEntries } from '../../lib/data/token-entries.js';
import { BertmcnError, type ErrorCode } from '../../lib/errors.js';
import { load } from '../../lib/index.js';
import { packagePath } from '../../lib/io/paths.js';
import { readPytorch } from '../../lib/pretrained/pytorch.js';
import { readSafetensors } from '../../lib/pretrained/safetensors.js';
import type { TensorSource } from '../../lib/pretrained/types.js';
import { verifySavedFolder } from '../../lib/pretrained/verify.js';
import { byteSpan } from '../../lib/pretrained/weight-file.js';
import { CleanText } from '../../lib/tasks/annotate/clean.js';
import { loadTerminology } from '../../lib/terminology/load.js';

/** A reader's input: one file, or a folder of them. */
export interface Input {
  reader: keyof typeof READERS;
  /** What the reader is given. */
  path: string;
  files: [path: string, bytes: Buffer][];
}

function check(holds: boolean, rule: string): void {
  if (!holds) throw new Error(`The result breaks a rule: ${rule}.`);
}

function checkTensors(path: string, tensors: Map<string, TensorSource>): void {
  const { size } = statSync(path);
  for (const tensor of tensors.values())
    check(tensor.offset + byteSpan(tensor) <= size, 'a tensor lies within its file');
}

async function drain(items: AsyncIterable<unknown>): Promise<void> {
  for await (const _ of items);
}

/** The fuzz targets. Each reads its input to the end, and checks the invariants that callers rely on. */
const READERS = {
  safetensors: async (path) => checkTensors(path, await readSafetensors(path)),
  pytorch: async (path) => checkTensors(path, await readPytorch(path)),
  async checksums(path) {
    await verifySavedFolder(path);
    const manifest = join(path, 'bertmcn.json');
    if (!existsSync(manifest) || !JSON.parse(readFileSync(manifest, 'utf8').trim()).manifestChecksum) return;
    for (const name of ['concepts.jsonl', '1_Pooling/config.json']) {
      const original = readFileSync(packagePath('test', 'fixtures', 'checksums', name));
      check(original.equals(readFileSync(join(path, name))), 'a folder that passes is unchanged');
    }
  },
  async model(path) {
    await using model = await load(path, { device: 'cpu', threads: 1 });
    check((await model.predict('Headache')).concept?.id === '19000001', 'a model that opens knows its names');
  },
  async terminology(path) {
    const terminology = await loadTerminology(path);
    const isLive = (id: string) => terminology.get(id)?.id === id;
    for (const { id, name, parents = [] } of terminology.concepts)
      check(id !== '' && name !== '' && [id, ...parents].every(isLive), 'concepts are named and live');
    for (const { replacedBy = [] } of terminology.retired)
      check(replacedBy.every(isLive), 'replacements are live');
    const roots = [terminology.concepts[0], ...terminology.retired].map(({ id }) => id);
    check([...terminology.subtree(roots)].every(isLive), 'a subtree is live');
  },
  async annotated(path) {
    for (const { text, entities } of await readAnnotated(path, {})) {
      for (const { start, end, type } of entities)
        check(start >= 0 && start < end && end <= text.length && type !== '', 'entities are typed spans');
    }
  },
  async posts(path) {
    for (const { text, mentions } of await readPosts(path)) {
      for (const { start, end, drugs = [] } of mentions) {
        check(start >= 0 && start < end && end <= text.length, 'mentions are spans');
        check(
          drugs.every((at) => mentions[at]?.kind === 'drug'),
          'links lead to drugs',
        );
      }
    }
  },
  async clean(path) {
    const clean = new CleanText(readFileSync(path, 'utf8'));
    let previous = 0;
    for (const { 0: word, index } of clean.text.matchAll(/\p{L}+/gu)) {
      const { start, end } = clean.toOriginal({ start: index, end: index + word.length });
      check(previous <= start && start < end && end <= clean.original.length, 'words keep their order');
      previous = start;
    }
  },
  async examples(path) {
    for (const { text, concepts } of (await readExamples(path)).examples)
      check(text !== '' && !concepts.includes(''), 'phrases and ids are not blank');
  },
  texts: (path) => drain(textsOf(path, {})),
  async copy(path) {
    const output = `${path}.copy.xlsx`;
    await extendTable(path, output, { textColumn: 1 }, [], async function* (texts) {
      for await (const _ of texts) yield [];
    });
    await drain((await openTable(output)).rows);
  },
  pairs: (path) => readPairs(path, {}),
  labels: (path) => readLabels(path, {}),
  corpus: (path) => drain(readCorpus(path, {})),
  tokens: (path) => readTokenEntries(path),
} satisfies Record<string, (path: string) => Promise<unknown>>;

const TABLES = 'examples.csv examples.tsv examples.jsonl reports.xlsx';

/** The fixtures that each reader starts from, by folder. */
const SEEDS: [Input['reader'], folder: string, names: string][] = [
  ['safetensors', 'checkpoints/sharded-fp16', 'model-00002-of-00002.safetensors'],
  ['pytorch', 'checkpoints', 'legacy-bin/pytorch_model.bin sharded-bf16/pytorch_model-00002-of-00002.bin'],
  ['terminology', 'terminologies', 'umls snomed snomed.zip meddra code-system.json medic.txt names.json'],
  ['terminology', 'terminologies', 'symptoms.obo symptoms.json symptoms.csv symptoms.jsonl symptoms.xlsx'],
  ['terminology', 'terminologies', 'mondo.obo supplement.json'],
  ['checksums', '.', 'checksums'],
  ['model', 'releases/0.1.0', 'meddra'],
  ['annotated', 'annotated', 'tokens.conll pubtator.txt brat texts.jsonl'],
  ['annotated', 'annotated', 'i2b2-2006.xml i2b2-2010 i2b2-2014.xml'],
  ['posts', 'annotated', 'pubtator.txt brat texts.jsonl reactions posts.jsonl'],
  ['clean', 'annotated', 'post.html'],
  ['examples', 'tables', TABLES],
  ['texts', 'tables', TABLES],
  ['examples', 'tables', 'decimal-codes.xlsx merged-training.xlsx snomed-notation.csv'],
  ['texts', 'tables', 'survey-numbered.csv dollar.txt backslash.csv'],
  ['terminology', 'tables', 'grading-list.csv spaced-codes.txt omop-concepts.tsv'],
  ['copy', 'tables', 'reports.xlsx decimal-codes.xlsx'],
  ['pairs', 'tables', 'pairs.csv pairs.xml'],
  ['labels', 'torchscript', 'labels.txt'],
  ['corpus', 'annotated', 'i2b2-2006.xml'],
  ['tokens', 'checkpoints/umlsbert', 'vocab_updated.txt'],
];

export async function seedInputs(): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const [reader, folder, names] of SEEDS) {
    for (const name of names.split(' ')) {
      const path = packagePath('test', 'fixtures', folder, name);
      const { files } = await filesUnder(path);
      inputs.push({
        reader,
        path: basename(path),
        files: files.map((file) => [relative(dirname(path), file), readFileSync(file)]),
      });
    }
  }
  return inputs;
}

/** Makes `folder` hold the input's files and nothing else, and returns the path to read. */
export async function writeInput({ path, files }: Input, folder: string): Promise<string> {
  await rm(folder, { recursive: true, force: true });
  for (const [name, bytes] of files) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), bytes);
  }
  return join(folder, path);
}

/** The error codes that count as a clean rejection. A release with no English names gives `INVALID_OPTION`. */
const REFUSALS: ErrorCode[] = [
  'BAD_DATA',
  'BAD_CHECKPOINT',
  'BAD_MODEL',
  'NOT_FOUND',
  'LIMIT_EXCEEDED',
  'INVALID_OPTION',
];
const LONGEST_MESSAGE = 5000;

export function readInput(reader: Input['reader'], path: string): Promise<unknown> {
  return READERS[reader](path);
}

/**
 * Describes how a reader misbehaves on `path`. Success and an error that names the file both give
 * `undefined`.
 */
export async function findFailure(reader: Input['reader'], path: string): Promise<string | undefined> {
  try {
    await readInput(reader, path);
    return undefined;
  } catch (error) {
    if (!(error instanceof BertmcnError)) return String(error instanceof Error ? error.stack : error);
    const { code, message } = error;
    const isRefusal = REFUSALS.includes(code) && message.includes(path) && !/call stack/.test(message);
    if (!isRefusal) return `Not a refusal that names the file: ${code} ${message.slice(0, 300)}`;
    if (message.length <= LONGEST_MESSAGE) return undefined;
    return `A message that runs on: ${message.slice(0, 150)}`;
  }
}
