// The commands at ten times their usual size, as docs/limits.md states it.
import test from 'ava';
import { load, train } from '../../lib/index.js';
import { LIMITS } from '../../lib/limits.js';
import { bertmcn, results, TINY } from '../cli/support.js';
import { scratchFile } from '../data/support.js';
import { indexTiny, ONE_CORE, TINY_BERT } from './support.js';

const [CONCEPTS, PHRASES, POSTS] = [100_000, 50_000, 10_000];

const fileOf = (name: string, header: string, count: number, lineOf: (at: number) => string) =>
  scratchFile(name, header + Array.from({ length: count }, (_, at) => `${lineOf(at)}\n`).join(''));

const terminology = fileOf('concepts.csv', 'id,name\n', CONCEPTS, (at) =>
  at % 10 ? `C${at},item ${at}` : `C${at},Insomnia`,
);
const posts = fileOf('posts.jsonl', '', POSTS, (at) => {
  const [text, concept] = at % 2 ? ['rash', 'S5'] : ['nausea', 'S4'];
  return JSON.stringify({ text, mentions: [{ start: 0, end: text.length, concept }] });
});
const model = scratchFile('model');
await (await indexTiny({ output: model })).dispose();

test.serial(`matches lists ${CONCEPTS / 10} of ${CONCEPTS} concepts`, async (t) => {
  const lines = (await results('matches', '--terminology', terminology)).trimEnd().split('\n');
  t.is(lines.length, 1 + CONCEPTS / 10);
  t.regex(lines.at(-1), /^C99990 +Insomnia +HP:0100785/);
});

test.serial(`train-encoder takes ${CONCEPTS} concepts and ${PHRASES} phrases`, async (t) => {
  const data = fileOf('phrases.csv', 'text,concept\n', PHRASES, (at) => `sore ${at},C${1 + 2 * (at % 500)}`);
  const flags = ['--terminology', terminology, data, '--steps', '2', ...TINY];
  const output = scratchFile('encoder');
  await results('train-encoder', ...flags, '-o', output);
  await using indexed = await indexTiny({ encoder: output });
  t.is(indexed.info.encoder, 'encoder');
});

test.serial(`evaluate and calibrate take ${POSTS} posts`, async (t) => {
  const scores = JSON.parse(await results('evaluate', model, posts, '--threads', '1', '--json'));
  t.like(scores, { posts: POSTS, codes: { mentions: POSTS, accuracy: 1 } });
  const output = scratchFile('strict');
  await results('calibrate', model, posts, '--threads', '1', '--max-error-rate', '0.01', '-o', output);
  await using strict = await load(output, ONE_CORE);
  t.like(strict.info.postCalibration, { posts: POSTS, coverage: 1 });
});

test.serial(`an annotator trains on ${POSTS} posts`, async (t) => {
  const options = { encoder: TINY_BERT, data: posts, epochs: 1, batchSize: 256, ...ONE_CORE };
  await using annotator = await train({ task: 'annotate', ...options });
  t.is(annotator.info.training.examples, POSTS);
});

test.serial('a post or a phrase past its limit is refused with its line', async (t) => {
  const long = fileOf('long.jsonl', '', 2, (at) =>
    JSON.stringify({ text: 'a'.repeat(1 + at * LIMITS.documentLength), mentions: [{ start: 0, end: 1 }] }),
  );
  const phrase = fileOf('long.csv', 'text,concept\n', 1, () => `${'a'.repeat(LIMITS.phraseLength + 1)},C1`);
  const small = fileOf('small.csv', 'id,name\n', 2, (at) => `C${at},item ${at}`);
  const output = ['-o', scratchFile('out')];
  for (const words of [
    ['evaluate', model, long],
    ['calibrate', model, long, '--max-error-rate', '0.1', ...output],
    ['train-encoder', '--terminology', small, phrase, ...TINY, ...output],
  ]) {
    const { status, stderr } = await bertmcn(words);
    t.not(status, 0);
    t.regex(stderr, /long\.\w+:2: .*the limit is/);
  }
});
