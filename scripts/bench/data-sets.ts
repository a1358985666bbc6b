// The public data sets of docs/results/accuracy.md, as folds to train and test on.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readExamples } from '../../lib/data/examples.js';
import {
  type Example,
  loadTerminology,
  type Model,
  type Terminology,
  type TrainOptions,
} from '../../lib/index.js';
import { fingerprint } from '../../lib/tokenizer/keys.js';

const TUNING_PARTS = 5;

export interface Fold {
  train: TrainOptions;
  test: Parameters<Model['evaluate']>[0];
}

export interface DataSet {
  folds: number;
  open(root: string, fold: number): Promise<Fold>;
}

async function lines(file: string): Promise<string[]> {
  return (await readFile(file, 'utf8')).split(/\r?\n/).filter(Boolean);
}

function limsopatham(folder: string, name: string): DataSet {
  return {
    folds: 10,
    async open(root, fold) {
      const file = (part: string) => join(root, folder, `${name}.fold-${fold}.${part}.txt`);
      return { train: { data: file('train'), validation: file('validation') }, test: file('test') };
    },
  };
}

/** The folds give only ids. Their names come from AskAPatient, whose phrases would leak the test folds. */
async function cadec(root: string, fold: number): Promise<Fold> {
  const names = await loadTerminology(join(root, 'askapatient', 'label_texts_dict_AskAPatient.txt'));
  const ids = await lines(join(root, 'cadec-custom', 'labels.txt'));
  const terminology = ids.flatMap((id) => names.get(id.trim()) ?? []);
  const file = (part: string) => join(root, 'cadec-custom', `${part}_${fold}.tsv`);
  return { train: { data: file('train'), terminology }, test: file('test') };
}

export interface Abstract {
  text: string;
  /** A composite mention has several ids, and any of them counts. */
  mentions: { start: number; end: number; text: string; concept: string[] }[];
}

export function ncbiFile(root: string, part: 'train' | 'develop' | 'test'): string {
  return join(root, 'ncbi-disease', 'pubtator', `NCBI${part}set_corpus.txt`);
}

export async function abstractsOf(file: string): Promise<Abstract[]> {
  const abstracts: Abstract[] = [];
  for (const line of await lines(file)) {
    const [, part, passage] = /^\d+\|([ta])\|(.*)$/.exec(line) ?? [];
    const [, start, end, text, , ids] = line.split('\t');
    if (part === 't') abstracts.push({ text: passage, mentions: [] });
    else if (part) abstracts[abstracts.length - 1].text += ` ${passage}`;
    else {
      const concept = ids.split(/[|+]/).map((id) => id.trim().replace(/^(OMIM|MESH):/, ''));
      abstracts[abstracts.length - 1].mentions.push({
        start: Number(start),
        end: Number(end),
        text,
        concept,
      });
    }
  }
  return abstracts;
}

async function mentions(root: string, part: 'train' | 'develop' | 'test'): Promise<Abstract['mentions']> {
  return (await abstractsOf(ncbiFile(root, part))).flatMap((abstract) => abstract.mentions);
}

async function ncbi(root: string): Promise<Fold> {
  const terminology = await loadTerminology(join(root, 'medic', 'TERMINOLOGY.txt'));
  const data = (await mentions(root, 'train')).filter(({ concept }) =>
    concept.every((id) => terminology.get(id)),
  );
  return {
    train: { terminology, data, validation: await mentions(root, 'develop') },
    test: await mentions(root, 'test'),
  };
}

function namesOf(terminology: Terminology): Example[] {
  return terminology.concepts.flatMap(({ id, name, synonyms = [], relatedNames = [] }) =>
    [name, ...synonyms, ...relatedNames].map((text) => ({ text, concept: id })),
  );
}

async function hpoLay(root: string): Promise<Fold> {
  const file = join(root, 'hpo', 'hp.v2024-08-13.json.gz');
  const terminology = await loadTerminology(file, { excludeSynonymTypes: ['layperson'] });
  const known = new Set(namesOf(terminology).map(({ text }) => text.toLowerCase()));
  const test = namesOf(await loadTerminology(file)).filter(({ text }) => !known.has(text.toLowerCase()));
  // The medical encoder has learnt these synonyms, and lending would give them back.
  return { train: { terminology, encoder: 'minilm', lend: false }, test };
}

/**
 * A fold to tune on, which leaves the test part unread. It scores the validation data where there is some, and else
 * one fifth of the first fold's training phrases.
 */
export async function tuningFold(set: DataSet, root: string, fold: number): Promise<Fold> {
  const { validation, ...train } = (await set.open(root, fold)).train;
  if (validation) return { train, test: validation };
  const { data, ...rest } = (await set.open(root, 0)).train;
  if (!data) throw new Error('This set has no labelled phrases to tune on.');
  const examples = (await readExamples(data)).examples.map(({ text, concepts }) => ({
    text,
    concept: concepts,
  }));
  const isTested = ({ text }: Example) => fingerprint(text) % TUNING_PARTS === fold;
  return {
    train: { ...rest, data: examples.filter((example) => !isTested(example)) },
    test: examples.filter(isTested),
  };
}

export const DATA_SETS: Record<string, DataSet> = {
  cadec: { folds: 5, open: cadec },
  askapatient: limsopatham('askapatient', 'AskAPatient'),
  'twadr-l': limsopatham('twadr-l', 'TwADR-L'),
  ncbi: { folds: 1, open: ncbi },
  'hpo-lay': { folds: 1, open: hpoLay },
};
