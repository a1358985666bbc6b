import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { distill, type Model, pretrain, train } from '../../../lib/index.js';
import { labelledPairs, TINY, taggedTexts } from '../../tasks/labelling/support.js';
import { indexTiny, TRAINING, textsOf } from '../../tasks/support.js';

let teacher: Promise<Model> | undefined;

async function ended(work: Promise<AsyncDisposable>): Promise<void> {
  await (await work)[Symbol.asyncDispose]();
}

/** Every way to train: its option for the data, rows that it can learn, and a short run. */
export const TASKS = {
  normalize: {
    source: 'data',
    rows: TRAINING,
    run: (options) => ended(train({ ...TINY, data: TRAINING, epochs: 1, ...options })),
  },
  tag: {
    source: 'data',
    rows: taggedTexts(40, 'train'),
    run: (options) => ended(train({ task: 'tag', ...TINY, data: TASKS.tag.rows, epochs: 1, ...options })),
  },
  pairs: {
    source: 'data',
    rows: labelledPairs(60, 'train'),
    run: (options) => ended(train({ task: 'pairs', ...TINY, data: TASKS.pairs.rows, epochs: 1, ...options })),
  },
  pretrain: {
    source: 'corpus',
    rows: textsOf(TRAINING),
    run: (options) => pretrain({ ...TINY, corpus: TASKS.pretrain.rows, steps: 6, maxTokens: 16, ...options }),
  },
  distill: {
    source: 'phrases',
    rows: textsOf(TRAINING),
    async run(options) {
      teacher ??= indexTiny();
      await ended(distill({ teacher: await teacher, phrases: TASKS.distill.rows, steps: 6, ...options }));
    },
  },
};

/** A hash of each file below a folder, less the time that pre-training took. */
export function contentOf(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(folder, name)).isFile(),
  );
  const textOf = (name: string) =>
    readFileSync(join(folder, name), 'latin1').replace(/"(seconds|manifestChecksum)": \S+/g, '');
  return Object.fromEntries(
    files.map((name) => [name, createHash('sha1').update(textOf(name)).digest('hex')]),
  );
}
