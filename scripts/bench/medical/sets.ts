// The sets of docs/results/medical.md. Each row says whether it may be tuned on, and whether our own text has it.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { append } from '../../../lib/data/multimap.js';
import { loadTerminology, type Terminology, type TerminologyConcept } from '../../../lib/index.js';
import { packagePath } from '../../../lib/io/paths.js';
import { readNearMissGroups, readPhraseGroups } from '../../../lib/terminology/medical/text.js';
import { matchKey } from '../../../lib/tokenizer/keys.js';
import { readJsonLines, readText, readTsv } from '../../medical/sources.js';

export interface Row {
  text: string;
  /** Any of these is right. With none, the row must get no code. */
  expected: string[];
  isTuning: boolean;
}

/** The names of every fourth of CADEC's posts, which are the only ones that may be tuned on. No other post is read. */
export async function tuningPostNames(posts: string): Promise<string[]> {
  const files = (await readdir(join(posts, 'text'))).sort();
  return files.filter((_, index) => index % 4 === 1).map((file) => file.replace(/\.txt$/, ''));
}

async function readTuningPhrases(posts: string): Promise<Set<string>> {
  const names = await tuningPostNames(posts);
  const files = await Promise.all(names.map((name) => readFile(join(posts, 'sct', `${name}.ann`), 'latin1')));
  return new Set(
    files.flatMap((file) => file.split('\n').map((line) => matchKey(line.split('\t')[2] ?? ''))),
  );
}

/** CADEC custom's 2,159 phrases with their SNOMED CT codes, its 181 concepts, and AskAPatient's 1,036. */
export async function readCadec(root: string, posts: string) {
  const tuning = await readTuningPhrases(posts);
  const rows: Row[] = [];
  for (let fold = 0; fold < 5; fold++) {
    for (const line of (await readText(root, `cadec-custom/test_${fold}.tsv`)).trim().split(/\r?\n/)) {
      const [text, code] = line.split('\t');
      rows.push({ text, expected: [code.trim()], isTuning: tuning.has(matchKey(text)) });
    }
  }
  const large = await loadTerminology(join(root, 'askapatient', 'label_texts_dict_AskAPatient.txt'));
  const ids = (await readText(root, 'cadec-custom/labels.txt')).trim().split(/\s+/);
  const small: TerminologyConcept[] = ids.flatMap((id) => large.get(id) ?? []);
  return { rows, small, large };
}

/** Returns a function from a SNOMED CT code to the HPO concepts that cross-reference it. */
export function hpoIdsOfSnomed(hpo: Terminology): (code: string) => string[] {
  const byCode = new Map<string, string[]>();
  for (const { id, xrefs = [] } of hpo.concepts) for (const xref of xrefs) append(byCode, xref, id);
  return (code) => byCode.get(`SNOMEDCT_US:${code}`) ?? [];
}

/** The rows whose SNOMED CT code HPO cross-references, with HPO's ids. */
export function withHpoIds(rows: Row[], hpo: Terminology): Row[] {
  const hpoIdsOf = hpoIdsOfSnomed(hpo);
  return rows
    .map((row) => ({ ...row, expected: hpoIdsOf(row.expected[0]) }))
    .filter(({ expected }) => expected.length > 0);
}

/** BioCreative VIII's spans that are not normal findings. A quarter of the observations, by their id, may be tuned on. */
export async function readBioCreative(root: string, hpo: Terminology): Promise<Row[]> {
  type Observation = { id: string; spans: { text: string; code: string; normal: boolean }[] };
  return (await readJsonLines<Observation>(root, 'biocreative8-t3/train.jsonl')).flatMap(({ id, spans }) =>
    spans
      .filter(({ normal }) => !normal)
      .map(({ text, code }) => ({
        text,
        expected: [hpo.get(code)?.id ?? hpo.getRetired(code)?.replacedBy?.[0] ?? code],
        isTuning: Number.parseInt(id.slice(-1), 16) % 4 === 0,
      })),
  );
}

/** Model-labelled phrases that were written apart from the training text: `near-misses` is frozen, `tuning` is not. */
export async function readHardPhrases(name: 'near-misses' | 'tuning'): Promise<(Row & { kind: string })[]> {
  const rows = await readTsv(packagePath('test', 'fixtures', 'medical'), `${name}.tsv`);
  return rows.map(([kind, text, accepted]) => ({
    kind,
    text,
    expected: accepted ? accepted.split('|') : [],
    isTuning: name === 'tuning',
  }));
}

/** Tells whether a text is also in our training text, ignoring case and spacing. */
export async function overlapTest(): Promise<(text: string) => boolean> {
  const groups = [...(await readPhraseGroups()), ...(await readPhraseGroups('drugs'))];
  const texts = [
    ...groups.flatMap(({ name, terms, phrases }) => [name, ...terms, ...phrases]),
    ...(await readNearMissGroups()).flatMap(({ phrases }) => phrases),
  ];
  const keys = new Set(texts.map(matchKey));
  return (text) => keys.has(matchKey(text));
}
