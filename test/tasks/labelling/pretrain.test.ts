import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import { compareEmbeddings } from '../../../lib/experiments/index.js';
import { distill, load, pretrain, train } from '../../../lib/index.js';
import { openPretrained } from '../../../lib/pretrained/index.js';
import { readSafetensors } from '../../../lib/pretrained/safetensors.js';
import { maskBatch } from '../../../lib/tasks/pretrain/masking.js';
import { Random } from '../../../lib/training/random.js';
import { results } from '../../cli/support.js';
import { scratchFile, scratchFolder } from '../../data/support.js';
import { fails, indexTiny, largestGap, ONE_CORE, TINY_BERT, TRAINING } from '../support.js';
import { TINY, taggedTexts, UMLSBERT } from './support.js';

const CORPUS = taggedTexts(60, 'corpus').map(({ text }) => text);
const TERMINOLOGY = [
  { id: 'N 1', name: 'Nausea', synonyms: ['Queasy', 'feeling sick', 'ALL', 'in'], types: ['symptom'] },
  { id: 'R|1', name: 'Rash', synonyms: ['itch', 'nausea'], types: ['skin sign'] },
  { id: 'K1', name: 'knee' },
];
const weightsOf = (folder) => readFileSync(join(folder, 'model.safetensors'));

async function run(options = {}) {
  const notices = [];
  const onProgress = (event) => {
    if (event.type === 'notice') notices.push(event.message);
    options.onProgress?.(event);
  };
  const all = {
    ...TINY,
    headLearningRate: 5e-3,
    corpus: CORPUS,
    steps: 12,
    maxTokens: 16,
    output: scratchFile('encoder'),
    ...options,
  };
  return { ...(await pretrain({ ...all, onProgress })), notices: notices.join('\n') };
}

test('masking takes 15% of the tokens, 80/10/10, and every token of a concept is right', (t) => {
  const sequences = Array.from({ length: 500 }, () => Array.from({ length: 40 }, (_, at) => 10 + (at % 2)));
  const typeOfToken = Int32Array.from({ length: 30 }, (_, id) => (id === 10 ? 1 : id === 20 ? 2 : 0));
  const masking = {
    boundaryIds: [2, 3],
    maskId: 4,
    ordinary: [20],
    share: 0.15,
    synonyms: new Map([[10, [10, 12]]]),
    typeOfToken,
  };
  const batch = maskBatch(sequences, masking, new Random(1, 'masks'));
  const [tokens, targets] = [batch.tokens, batch.targets.maskedLm];
  const originals = sequences.flatMap((ids) => [2, ...ids, 3]);
  const chosen = new Set(targets.positions);
  t.is(chosen.size, 3000);
  t.true(originals.every((id, at) => (chosen.has(at) ? id >= 10 : tokens.ids[at] === id)));
  const share = (id) => [...chosen].filter((at) => tokens.ids[at] === id).length / chosen.size;
  t.true(largestGap([share(4), share(20), share(10) + share(11)], [0.8, 0.1, 0.1]) < 0.02);
  t.deepEqual(
    [...targets.columns],
    [...targets.positions].flatMap((at) => (originals[at] === 10 ? [10, 12] : [11])),
  );
  t.deepEqual(
    tokens.semanticTypes,
    tokens.ids.map((id) => typeOfToken[id]),
  );
});

test("a terminology's one-token names make the table, and the run says what starts afresh", async (t) => {
  const { encoder, notices, semanticTypes, multiLabel, history } = await run({
    terminology: TERMINOLOGY,
    steps: 60,
  });
  const table = readFileSync(join(encoder, 'token-table.txt'), 'utf8');
  t.is(table, 'knee|K1|\nnausea|N_1|symptom\nqueasy|N_1|symptom\nrash|R_1|skin_sign\nitch|R_1|skin_sign\n');
  t.deepEqual([semanticTypes, multiLabel], [3, true]);
  t.regex(notices, /has no semantic-type embeddings, so they start afresh[\s\S]*has no masked-LM head/);
  t.true(history.at(-1).loss < 0.9 * history[0].loss);
  t.deepEqual(readdirSync(dirname(encoder)), ['encoder']);
  t.notRegex((await run({ encoder })).notices, /afresh/);
  t.regex(
    (await run({ encoder: UMLSBERT, terminology: TERMINOLOGY })).notices,
    /for other types, so they start afresh/,
  );
});

test('types and the multi-label loss switch off separately, and need a table', async (t) => {
  const runs = [];
  for (const semanticTypes of [true, false]) {
    for (const multiLabel of [true, false]) {
      const result = await run({ terminology: TERMINOLOGY, semanticTypes, multiLabel });
      t.like(result, { semanticTypes: semanticTypes ? 3 : 0, multiLabel });
      t.is((await openPretrained(result.encoder)).config.semanticTypes, result.semanticTypes);
      runs.push(result);
    }
  }
  t.is(new Set(runs.map(({ history }) => history.at(-1).loss)).size, 4);
  const plain = await run();
  t.regex(plain.notices, /this is plain masked LM/);
  t.deepEqual(weightsOf(plain.encoder), weightsOf(runs[3].encoder));
  await fails(t, run({ semanticTypes: true }), 'INVALID_OPTION', /Give terminology/);
  await fails(
    t,
    run({ terminology: [TERMINOLOGY[2]], semanticTypes: true }),
    'INVALID_OPTION',
    /has a semantic type/,
  );
  await fails(t, run({ terminology: [{ id: '1', name: 'two words' }] }), 'BAD_DATA', /is a single token/);
  await fails(t, run({ corpus: [' '] }), 'BAD_DATA', /found no text/);
  await fails(t, run({ output: scratchFolder({ 'mine.txt': '' }) }), 'OUTPUT_REFUSED');
  await fails(
    t,
    run({ encoder: plain.encoder, output: plain.encoder }),
    'OUTPUT_REFUSED',
    /the encoder to start from/,
  );
});

test("the authors' layout serves every task, and its types are saved with the model", async (t) => {
  const output = scratchFile('model');
  await using typed = await train({
    ...TINY,
    encoder: UMLSBERT,
    data: TRAINING,
    epochs: 1,
    freeze: false,
    output,
  });
  await using loaded = await load(output, ONE_CORE);
  t.deepEqual(await loaded.predict('my belly hurts'), await typed.predict('my belly hurts'));
  const { file, offset } = (await readSafetensors(join(output, 'model.safetensors'))).get(
    'embeddings.tui_type_embeddings.weight',
  );
  t.true(
    readFileSync(file)
      .subarray(offset, offset + 4 * 32)
      .every((byte) => byte === 0),
  );
  await using student = await distill({ teacher: typed, phrases: CORPUS, steps: 2 });
  t.is(student.info.student.layers, 1);

  await using withTypes = await indexTiny({ encoder: UMLSBERT });
  await using without = await indexTiny({ encoder: UMLSBERT, semanticTypes: false });
  const gapAt = async (text) => largestGap(await withTypes.embed(text), await without.embed(text));
  t.true((await gapAt('my belly')) > 1e-3);
  t.is(await gapAt('my knee'), 0);
  await using tagger = await train({
    task: 'tag',
    ...TINY,
    encoder: UMLSBERT,
    semanticTypes: true,
    data: taggedTexts(4, 'few'),
    epochs: 1,
  });
  t.is(tagger.info.semanticTypes, 4);
});

test('types are never asked for in vain, or dropped in silence', async (t) => {
  await fails(t, indexTiny({ semanticTypes: true }), 'INVALID_OPTION', /has no semantic-type embeddings/);
  const encoder = scratchFolder({});
  cpSync(UMLSBERT, encoder, { recursive: true });
  rmSync(join(encoder, 'vocab_updated.txt'));
  await fails(t, indexTiny({ encoder }), 'BAD_CHECKPOINT', /no table of the tokens' types/);
  await using given = await indexTiny({ encoder, tokenTable: join(UMLSBERT, 'vocab_updated.txt') });
  await using beside = await indexTiny({ encoder: UMLSBERT });
  t.is(given.info.modelId, beside.info.modelId);
  const tokenTable = scratchFile('table.txt', 'head|1|A\nneck|2|B\nback|3|C\nknee|4|D\n');
  await fails(
    t,
    indexTiny({ encoder, tokenTable }),
    'BAD_DATA',
    /it has 4 types, and .* has embeddings for 3/,
  );
});

test("the multi-label loss draws a concept's tokens together, which neighbours, ranks and the plot show", async (t) => {
  const words =
    'rash itch nausea queasy knee hip pain ache fever hot back neck chest heart sharp severe night morning'.split(
      ' ',
    );
  const tokenTable = scratchFile(
    'table.txt',
    words.map((word, at) => `${word}|C${at >> 1}|T${at % 4 < 2 ? '1<b>' : 2}\n`).join(''),
  );
  const [plain, umls] = [await run({ steps: 150 }), await run({ steps: 150, tokenTable })];
  const output = scratchFile('report.html');
  const semanticGroups = scratchFile('SemGroups.txt', 'DISO|Disorders|T2|Sign\r\n');
  const { encoders } = await compareEmbeddings({
    encoders: [plain.encoder, umls.encoder],
    words: ['Rash', '🤢'],
    topK: 3,
    semanticGroups,
    output,
  });
  const [before, after] = encoders.map(({ sameConcept }) => sameConcept);
  t.is(after.pairs, 18);
  t.true(after.medianRank < 20 && before.medianRank > 80, JSON.stringify([before, after]));
  const { file, offset } = (await readSafetensors(join(umls.encoder, 'model.safetensors'))).get(
    'embeddings.word_embeddings.weight',
  );
  const [bytes, tokens] = [
    readFileSync(file),
    readFileSync(join(TINY_BERT, 'vocab.txt'), 'utf8').trim().split('\n'),
  ];
  const vectorOf = (token) =>
    Array.from({ length: 32 }, (_, at) => bytes.readFloatLE(offset + 4 * (32 * tokens.indexOf(token) + at)));
  const cosine = (a, b) =>
    a.reduce((sum, value, at) => sum + value * b[at], 0) / Math.hypot(...a) / Math.hypot(...b);
  const expected = tokens
    .filter((token) => !/^(##.|\[[A-Z]|rash$)/.test(token))
    .sort((a, b) => cosine(vectorOf(b), vectorOf('rash')) - cosine(vectorOf(a), vectorOf('rash')));
  t.deepEqual(
    encoders[1].neighbours.map(({ nearest }) => nearest.map(({ word }) => word)),
    [expected.slice(0, 3), []],
  );
  t.deepEqual([...new Set(encoders[0].projection.map(({ group }) => group))].sort(), ['Disorders', 'T1<b>']);
  const html = readFileSync(output, 'utf8');
  t.deepEqual(
    [html.match(/<svg/g).length, html.match(/<circle/g).length, html.includes('<b>')],
    [2, 36, false],
  );
});

test('the command line pre-trains on a file and lists neighbours', async (t) => {
  const [corpus, output] = [scratchFile('corpus.txt', CORPUS.join('\n')), scratchFile('encoder')];
  const printed = await results(
    'pretrain',
    corpus,
    '--encoder',
    UMLSBERT,
    '--no-multi-label',
    '--threads',
    '1',
    '-o',
    output,
  );
  t.regex(printed, /plain masked LM.*\nSemantic types +3\n/);
  t.regex(
    await results('embeddings', output, '--words', 'belly', '-k', '2'),
    /^belly +encoder +\S+, \S+\n[\s\S]*Median rank/,
  );
});
