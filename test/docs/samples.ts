// A folder with every file that the docs' examples name. The tiny encoder stands in for the real ones.
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { writeTable } from '../../lib/data/tables/write.js';
import { packagePath } from '../../lib/io/paths.js';
import { findLibtorch } from '../../lib/setup/libtorch.js';
import { Random } from '../../lib/training/random.js';
import { scratchFolder } from '../data/support.js';
import { conllFile, labelledPairs, taggedTexts } from '../tasks/labelling/support.js';
import { fixture, TINY_BERT } from '../tasks/support.js';

const NAMED_IN_THE_DOCS = ['HP:0000988', 'HP:0002018', 'HP:0002039', 'HP:0033834', 'HP:0031589'];
const RETIRED_IN_THE_DOCS = 'HP:0002321';

const tableOf = (name: string) =>
  readFileSync(packagePath('models/starter', name), 'utf8')
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => line.split('\t'));

function obo(concepts: string[][]): string {
  const terms = concepts.map(([id, name]) => `[Term]\nid: ${id}\nname: ${name}\nis_a: HP:0000118\n`);
  return [
    'format-version: 1.2\nontology: hp\n',
    '[Term]\nid: HP:0000118\nname: Abnormality\n',
    ...terms,
  ].join('\n');
}

/** Names that are one token of the tiny encoder, as pre-training needs. */
function umls(): Record<string, string> {
  const names = ['pain', 'and', 'hea', 'fee'].map((name, at) => [`C900000${at >> 1}`, name, at]);
  return {
    '2024AA/META/MRCONSO.RRF': names
      .map(
        ([id, name, at]) =>
          `${id}|ENG|P|L${at}|PF|S${at}|Y|A${at}||||${at % 2 ? 'MDR' : 'SNOMEDCT_US'}|PT|${at}|${name}|0|N||\n`,
      )
      .join(''),
    '2024AA/META/MRSTY.RRF':
      'C9000000|T184|A|Sign or Symptom|AT1||\nC9000001|T047|B|Disease or Syndrome|AT2||\n',
  };
}

function bratPosts(concepts: string[][]): Record<string, string> {
  const files = concepts.flatMap(([id, name], at) => [
    [`brat-folder/${at}.txt`, `${name} again today.`],
    [`brat-folder/${at}.ann`, `T1\tSymptom 0 ${name.length}\t${name}\nN1\tReference T1 ${id}\t${name}\n`],
  ]);
  return Object.fromEntries(files);
}

/** A copy of the built package, in which the tiny encoder stands in for `medical` too. */
function packageWithTinyEncoder(): string {
  const checksums = readFileSync(packagePath('models/checksums.txt'), 'utf8').replace(
    /^.* encoders\/.*\n/gm,
    '',
  );
  const root = scratchFolder({ 'models/checksums.txt': checksums });
  for (const name of ['dist', 'package.json', 'scripts/bertmcn.js'])
    cpSync(packagePath(name), join(root, name), { recursive: true });
  cpSync(TINY_BERT, join(root, 'models/encoders/medical'), { recursive: true });
  for (const folder of ['.', 'models'])
    for (const name of readdirSync(packagePath(folder)))
      if (!existsSync(join(root, folder, name)))
        symlinkSync(packagePath(folder, name), join(root, folder, name));
  return root;
}

export async function sampleFolder(): Promise<string> {
  const concepts = tableOf('concepts.tsv').filter(([id], at) => at < 24 || NAMED_IN_THE_DOCS.includes(id));
  const common = concepts.slice(0, 24).map(([id]) => id);
  const rows = new Random(1, 'samples').sample(
    tableOf('phrases.tsv').filter(([, id]) => common.includes(id)),
  );
  const [train, dev] = [rows.slice(0, 70), rows.slice(70)];
  const prose = rows.map(([text]) => `${text}, and some pain.\n`).join('');
  const pairs = labelledPairs(40, 'train');
  const mli = pairs.map(
    ({ first, second, label }) =>
      `${JSON.stringify({ sentence1: first, sentence2: second, gold_label: label })}\n`,
  );
  const folder = scratchFolder({
    'package.json': '{ "type": "module" }',
    'hp.obo': obo(concepts),
    'hp-2025.obo': obo(concepts.slice(1)),
    'phrases.txt': 'sore tummy\nno energy\n',
    'notes/a.txt': prose,
    'mli_train_v1.jsonl': mli.join(''),
    'mli_test_v1.jsonl': mli.join(''),
    'SemGroups.txt': 'DISO|Disorders|T184|Sign or Symptom\nDISO|Disorders|T047|Disease or Syndrome\n',
    ...umls(),
    ...bratPosts(concepts.slice(0, 24)),
  });
  const table = (names: string[], columns: string[], cells: string[][]) =>
    Promise.all(names.map((name) => writeTable(join(folder, name), {}, columns, cells)));
  await table(['train.csv', 'train.tsv', 'mine.csv'], ['text', 'concept'], train);
  await table(['dev.csv', 'dev.tsv'], ['text', 'concept'], dev);
  await table(['test.csv', 'test.tsv'], ['text', 'concept'], dev.slice(0, 9));
  const corrections = dev.filter(([, id]) => id !== RETIRED_IN_THE_DOCS).slice(0, 9);
  await table(['corrections.csv'], ['text', 'concept'], corrections);
  const unlabelled = ['reports.csv', 'reports.xlsx', 'posts.csv', 'notes.csv', 'messages.csv'];
  await table(
    unlabelled,
    ['text'],
    dev.slice(0, 20).map(([text]) => [text]),
  );
  await table(['pairs.csv'], ['first', 'second', 'label'], pairs.map(Object.values));
  const copies = {
    'model.pt': fixture('torchscript', 'scripted-tensor.pt'),
    'labels.txt': fixture('torchscript', 'labels.txt'),
    'tokenizer-folder': TINY_BERT,
    'SnomedCT_InternationalRF2.zip': fixture('terminologies', 'snomed.zip'),
    ...Object.fromEntries(
      ['train', 'dev', 'test'].map((name) => [`${name}.conll`, conllFile(taggedTexts(20, name))]),
    ),
  };
  for (const [name, source] of Object.entries(copies))
    cpSync(source, join(folder, name), { recursive: true });
  const links = {
    'node_modules/bertmcn': packageWithTinyEncoder(),
    'node_modules/fastify': 'node_modules/fastify',
    'node_modules/@types': 'node_modules/@types',
    models: 'models',
  };
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(resolve(packagePath(), target), join(folder, name));
  }
  return folder;
}

/** Caches that have every download already, so that no example needs the network. */
export async function sampleEnvironment(samples: string): Promise<Record<string, string>> {
  const cache = scratchFolder({ 'bertmcn/terminologies/hp.obo': readFileSync(join(samples, 'hp.obo')) });
  const commit = '0'.repeat(40);
  for (const { hubId } of JSON.parse(readFileSync(packagePath('models/encoders.json'), 'utf8'))) {
    if (!hubId) continue;
    const repo = join(cache, 'hub', `models--${hubId.replace('/', '--')}`);
    cpSync(TINY_BERT, join(repo, 'snapshots', commit), { recursive: true });
    mkdirSync(join(repo, 'refs'));
    writeFileSync(join(repo, 'refs/main'), commit);
  }
  return {
    LIBTORCH: (await findLibtorch()).root,
    BERTMCN_CACHE: join(cache, 'bertmcn'),
    HF_HUB_CACHE: join(cache, 'hub'),
    HF_HUB_OFFLINE: '1',
  };
}
