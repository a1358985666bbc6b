// The examples in the README and the docs.
import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../../lib/io/paths.js';

/** A whole TypeScript block, one command of a shell block, or a table for the reader to save. */
export interface Example {
  language: string;
  code: string;
  /** The name to save a table under, which follows the language on its block's first line. */
  file?: string;
}

/** The commands that are not run, by the reason. */
export const NOT_RUN = {
  "they need the papers' data, or measure for minutes":
    /--data-folder|^\$RUN | umls-minilm |experiment table-4|scripts\/bench\//,
  'they need Python': /^python |pip install/,
  'they need a Docker engine': /^docker /,
  'they need a GPU': /--cuda|test:gpu/,
  'they install a cross-compiler and emulate for minutes': /aarch64-linux-gnu|test:arm64/,
  'CI runs them, or their parts, itself': /^npm (start|test|run build)/,
  "it changes the user's own cache": /^rm ~/,
  'the tiny encoder has too few layers': /--freeze 6/,
};

function commandsOf(block: string): string[] {
  return block
    .replace(/\\\n\s*/g, '')
    .split('\n')
    .map((line) => line.replace(/\s+# .*/, ''))
    .filter(Boolean);
}

function examplesOf(page: string): Example[] {
  const blocks = readFileSync(packagePath(page), 'utf8').matchAll(/^```(ts|sh|csv (\S+))\n(.*?)^```/gms);
  return [...blocks].flatMap(([, language, file, block]) =>
    (language === 'sh' ? commandsOf(block) : [block]).map((code) => ({ language, code, file })),
  );
}

const docs = readdirSync(packagePath('docs'), { recursive: true, encoding: 'utf8' }).filter(
  (name) => name.endsWith('.md') && !name.startsWith('api/'),
);
export const PAGES = new Map(
  ['README.md', ...docs.map((name) => `docs/${name}`)].map((page) => [page, examplesOf(page)]),
);

export const isRun = ({ language, code }: Example) =>
  language !== 'sh' || !Object.values(NOT_RUN).some((pattern) => pattern.test(code));
