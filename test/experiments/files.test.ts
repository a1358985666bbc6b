// What the commands write: safe for the files around it, for a rerun after a crash, and for its reader.
import fs, {
  cpSync,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import test from 'ava';
import { parseHTML } from 'linkedom';
import { toMarkdown } from '../../lib/experiments/report/markdown.js';
import { train } from '../../lib/index.js';
import { bertmcn, results } from '../cli/support.js';
import { scratchFile, scratchFolder, WORKBOOK } from '../data/support.js';
import { labelledPairs, TINY, taggedTexts } from '../tasks/labelling/support.js';
import { CONCEPTS, fails, indexTiny, TINY_BERT, TRAINING } from '../tasks/support.js';
import { CLASSIFIER, ONE_FOLD, study } from './support.js';

const ONE_RUN = {
  study: { title: 'Quick', options: { ...CLASSIFIER, epochs: 1 } },
  dataSets: [{ ...ONE_FOLD, data: TRAINING.slice(0, 16) }],
};
const textOf = (...path) => readFileSync(join(...path), 'utf8');
const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** Has `fault` happen in place of the change number `count` under `folder`. A write gets halfway. */
function interrupt(folder: string, count: number, fault: () => never): Disposable {
  const { mkdir, writeFile, rename } = fs.promises;
  let changes = 0;
  for (const [name, change] of Object.entries({ mkdir, writeFile, rename })) {
    fs.promises[name] = async (path, content, ...rest) => {
      if (!String(path).startsWith(folder) || ++changes < count) return change(path, content, ...rest);
      if (name === 'writeFile') await writeFile(path, content.slice(0, content.length / 2));
      return fault();
    };
  }
  syncBuiltinESMExports();
  return {
    [Symbol.dispose]() {
      Object.assign(fs.promises, { mkdir, writeFile, rename });
      syncBuiltinESMExports();
    },
  };
}

test.serial('a kill or a full disk at any point leaves a folder from which a rerun carries on', async (t) => {
  const scores = ({ variants, output }) => [
    variants[0].accuracy,
    textOf(output, variants[0].runs[0].predictions),
  ];
  const expected = scores(await study(ONE_RUN));
  const redone: number[] = [];
  for (let count = 1; ; count++) {
    const [full, killed] = [scratchFile('results'), scratchFile('results')];
    let error: unknown;
    {
      using _ = interrupt(full, count, () => {
        if (existsSync(full) && !existsSync(killed)) cpSync(full, killed, { recursive: true });
        throw Object.assign(new Error('no space'), { code: 'ENOSPC' });
      });
      await study({ ...ONE_RUN, output: full }).catch((thrown) => (error = thrown));
    }
    if (!error) break;
    await fails(t, Promise.reject(error), 'FILE_ACCESS', /the disk is full/);
    for (const output of [full, killed]) {
      const again = await study({ ...ONE_RUN, output });
      t.deepEqual(scores(again), expected);
      redone.push(again.started.length);
    }
  }
  // A run that was stored is not done again.
  t.regex(redone.join(''), /^1{10,}0{10,}$/);
});

test('files that change while a study runs are not mixed into it', async (t) => {
  const encoder = scratchFolder({});
  cpSync(TINY_BERT, encoder, { recursive: true });
  const config = textOf(encoder, 'config.json');
  const options = { ...ONE_RUN, grid: { encoder: [encoder] }, seeds: [1, 2], output: scratchFile('results') };
  const onProgress = ({ message }) =>
    message?.startsWith('Run 2') &&
    writeFileSync(join(encoder, 'config.json'), config.replace('1e-12', '1e-6'));
  const { variants } = await study({ ...options, onProgress });
  t.is(variants[0].runs.length, 1);
  t.regex(variants[0].notRun, /is not what the experiment started with/);
  writeFileSync(join(encoder, 'config.json'), config);
  t.is((await study(options)).started.length, 1);

  const overrides = scratchFile('overrides.csv', 'text,concept\nsore,S1\n');
  const overridden = { ...options, seeds: [1], grid: { overrides: [overrides] } };
  await study(overridden);
  t.is((await study(overridden)).started.length, 0);
  writeFileSync(overrides, 'text,concept\nsore,S2\n');
  t.is((await study(overridden)).started.length, 1);
});

test('an output replaces only an earlier one, and is checked before the model is opened', async (t) => {
  const [model, tagger, pairs] = ['model', 'tagger', 'pairs'].map((name) => scratchFile(name));
  await (await indexTiny({ output: model })).dispose();
  await (
    await train({ ...TINY, task: 'tag', data: taggedTexts(9, 'few'), epochs: 1, output: tagger })
  ).dispose();
  await (
    await train({ ...TINY, task: 'pairs', data: labelledPairs(9, 'few'), epochs: 1, output: pairs })
  ).dispose();
  const input = scratchFile(
    'in.json',
    jsonl([{ text: 'rash', concept: 'S5', candidates: 1 }, ...TRAINING.slice(0, 3)]),
  );
  const commands = (folder: string): [string[], string[]][] => [
    [
      ['predict', folder, '-i', input, '-o'],
      ['csv', 'tsv', 'jsonl', 'xlsx'],
    ],
    [['predict', folder, '-i', input, '--json', '-o'], ['json']],
    [['predict', folder, '-i', input, '--fhir', '-o'], ['json']],
    [
      ['annotate', folder, '-i', input, '--text-column', 'text', '-o'],
      ['csv', 'xlsx', 'json', 'html'],
    ],
    [['annotate', folder, 'rash', '--fhir', '-o'], ['json']],
    [
      ['evaluate', folder, input, '--report'],
      ['html', 'md', 'json'],
    ],
    [
      ['embeddings', folder, '--words', 'rash', '-o'],
      ['html', 'md', 'json'],
    ],
  ];
  const labellers: [string[], string[]][] = [
    [
      ['predict', tagger, 'a', '-o'],
      ['csv', 'jsonl', 'xlsx'],
    ],
    [
      ['predict', pairs, 'a', 'b', '-o'],
      ['tsv', 'jsonl'],
    ],
  ];
  for (const [words, endings] of [...commands(model), ...labellers]) {
    for (const ending of endings) {
      const [file, link] = [scratchFile(`out.${ending}`, ''), scratchFile(`link.${ending}`)];
      symlinkSync(file, link);
      await results(...words, link);
      t.not(textOf(file), '');
      await results(...words, file);
    }
  }

  const own = {
    csv: 'text,concept,confidence\nrash,S5,1\n',
    tsv: 'line\tlabel\n1\ta\n',
    jsonl: '{"text":"rash"}\n',
    json: '{\n  "version": "1.0.0",\n  "name": "mine"\n}\n',
    xlsx: readFileSync(WORKBOOK),
    html: '<!doctype html><title>Mine</title><h1>Evaluation</h1>',
    md: '# Evaluation\n\nMy notes.\n',
  };
  const before = textOf(input);
  for (const [words, endings] of commands(scratchFile('no-model'))) {
    const refused = async (output: string, cause: RegExp) => {
      const { status, stderr } = await bertmcn([...words, output]);
      t.is(status, 1, stderr);
      t.regex(stderr, cause);
    };
    for (const ending of endings) {
      const name = `out.${ending}`;
      const [file, link, hard] = [scratchFile(name, own[ending]), scratchFile(name), scratchFile(name)];
      symlinkSync(file, link);
      linkSync(input, hard);
      for (const output of [file, link]) await refused(output, /not an earlier output/);
      await refused(hard, words.includes(input) ? /same file as/ : /not an earlier output/);
      await refused(join(scratchFolder({ [`${name}/mine`]: '' }), name), /it is a folder/);
      await refused(join(scratchFile('none'), name), /its folder does not exist/);
      await refused(join(file, name), /part of the path is a file/);
      t.deepEqual([readFileSync(file), readdirSync(dirname(file))], [Buffer.from(own[ending]), [name]]);
    }
  }
  t.is(textOf(input), before);
  t.regex(
    (await bertmcn(['predict', model, 'a', '-o', join(model, 'concepts.jsonl')])).stderr,
    /not an earlier output/,
  );
  const beside = scratchFolder({ 'r-plots/risk.svg': '<svg/>' });
  t.regex(
    (await bertmcn(['evaluate', model, input, '--report', join(beside, 'r.md')])).stderr,
    /risk\.svg: it exists/,
  );
  const { output } = await study(ONE_RUN);
  writeFileSync(join(output, 'report.md'), own.md);
  await fails(t, study({ ...ONE_RUN, output }), 'OUTPUT_REFUSED', /report\.md/);
});

test("users' text stays text in a model's report and on the page of mentions", async (t) => {
  const hostile = `"'><img src=x onerror=a()></title></svg><!--&amp;`;
  const terminology = CONCEPTS.map(({ id, name }) => ({
    id: id + hostile,
    name: name + hostile,
    synonyms: [name],
  }));
  const model = scratchFile('model');
  await (await indexTiny({ terminology, output: model })).dispose();
  const rows = TRAINING.slice(0, 20).map(({ text, concept }) => ({
    text: `${hostile} rash ${text}`,
    concept: concept + hostile,
  }));
  const data = scratchFile('<img src=x>.jsonl', jsonl(rows));
  const [report, mentions] = [scratchFile('report.html'), scratchFile('mentions.html')];
  await results('evaluate', model, data, '--report', report);
  await results('annotate', model, '-i', data, '-o', mentions);
  const [reported, annotated] = [report, mentions].map((file) => parseHTML(textOf(file)).document);
  for (const document of [reported, annotated]) {
    t.is(document.querySelectorAll('img, script, [onerror], [src]').length, 0);
    t.true(
      [...document.querySelectorAll('td')].some(({ textContent }) => textContent.endsWith(`${hostile})`)),
    );
  }
  t.is(reported.querySelector('h1').textContent, 'Evaluation on <img src=x>.jsonl');
  t.is(annotated.querySelector('.text').textContent, rows[0].text);
  t.true(annotated.querySelector('.text mark').getAttribute('title').includes(hostile));
});

test('Markdown makes no link, list, heading or table of a name', (t) => {
  const written = (paragraph: string) =>
    toMarkdown({ title: 'T', blocks: [{ paragraph }] }, String).slice(5, -1);
  t.deepEqual(
    [
      '1. a',
      '- a',
      '# a #',
      'a\n\n---\n| b |',
      'https://a.example WWW.b.example',
      '![a](b) <c>',
      '$`a`$',
    ].map(written),
    [
      '1\\. a',
      '\\- a',
      '\\# a \\#',
      'a --- \\| b \\|',
      'https\\://a.example WWW\\.b.example',
      '!\\[a\\](b) \\<c\\>',
      '\\$\\`a\\`\\$',
    ],
  );
});
