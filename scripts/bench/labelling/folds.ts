// A fold's rows, and a model that knows only its concepts' names.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readExamples } from '../../../lib/data/examples.js';
import { load, loadTerminology, type TrainOptions, train } from '../../../lib/index.js';
import { DATA_SETS, tuningFold } from '../data-sets.js';

export interface Row {
  text: string;
  concept: string;
}

export const ONE_THREAD = { threads: 1 };

export const percent = (share: number) => (100 * share).toFixed(1);

export function printRow(...cells: (string | number)[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

async function rowsOf(data: TrainOptions['data'] = []): Promise<Row[]> {
  return (await readExamples(data)).examples.map(({ text, concepts }) => ({ text, concept: concepts[0] }));
}

export async function openFold(root: string, name: string, number: number, tune?: boolean) {
  const set = DATA_SETS[name];
  const fold = await (tune ? tuningFold(set, root, number) : set.open(root, number));
  const names = join(root, 'askapatient', 'label_texts_dict_AskAPatient.txt');
  const terminology = fold.train.terminology ?? (await loadTerminology(names));
  return { terminology, pool: await rowsOf(fold.train.data), test: await rowsOf(fold.test) };
}

export type Fold = Awaited<ReturnType<typeof openFold>>;

/** It is saved as `output`, and serves every fold of its data set. */
export async function namesModel({ terminology }: Fold, output: string) {
  if (existsSync(output)) return load(output, ONE_THREAD);
  return train({ terminology, epochs: 0, output, ...ONE_THREAD });
}
