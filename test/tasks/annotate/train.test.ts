import test from 'ava';
import { load, train } from '../../../lib/index.js';
import { Random } from '../../../lib/training/random.js';
import { scratchFile } from '../../data/support.js';
import { fails, indexTiny, ONE_CORE, TINY_BERT } from '../support.js';

/** Joins words into a post. An array is a mention: its words and its labels. */
function postOf(...pieces) {
  const post = { text: '', mentions: [] };
  for (const piece of pieces) {
    const [words, labels] = [piece].flat();
    if (labels)
      post.mentions.push({ start: post.text.length, end: post.text.length + words.length, ...labels });
    post.text += `${words} `;
  }
  return post;
}

test('an annotator learns spans, attributes and links from nothing, and is saved whole', async (t) => {
  const random = new Random(1, 'posts');
  // Each of these words is one token of the tiny encoder.
  const data = Array.from({ length: 160 }, () => {
    const [finding] = random.sample(['migraine', 'vertigo', 'rash', 'nausea'], 1);
    const [first, second] = random.sample(['tummy', 'belly']).map((name) => [name, { kind: 'drug' }]);
    const blamed = first[0] === 'tummy' ? 0 : 1;
    return random.chance(0.3)
      ? postOf('no', [finding, { negated: true, role: null }], 'at night')
      : postOf(first, 'and', second, 'so', [finding, { negated: false, role: 'reaction', drugs: [blamed] }]);
  });
  const output = scratchFile('annotator');
  const rates = { epochs: 12, batchSize: 16, learningRate: 5e-3, headLearningRate: 2e-2, dropout: false };
  await using trained = await train({
    task: 'annotate',
    encoder: TINY_BERT,
    data,
    holdout: 0.1,
    output,
    ...rates,
    ...ONE_CORE,
  });
  t.is(trained.info.history.at(-1).validation.accuracy, 1);

  await using annotator = await load(output, { task: 'annotate', ...ONE_CORE });
  t.is(annotator.info.modelId, trained.info.modelId);
  await using model = await indexTiny();
  const options = { annotator, kinds: ['finding', 'drug'] } as const;
  t.like(
    await model.annotate(
      ['belly and tummy so rash', 'tummy and belly so vertigo', 'no nausea at night'],
      options,
    ),
    [
      [{ kind: 'drug' }, { kind: 'drug' }, { text: 'rash', role: 'reaction', drugs: [1], negated: false }],
      [{ kind: 'drug' }, { kind: 'drug' }, { drugs: [0] }],
      [{ text: 'nausea', negated: true }],
    ],
  );
  await fails(t, load(output, { task: 'tag' }), 'UNSUPPORTED', /is an annotator/);
});

test('fine-tuning teaches the shipped annotator new mentions, and it keeps what the posts do not mark', async (t) => {
  const data = ['I got', 'We had', 'There was', 'She reported'].flatMap((start) =>
    ['on Monday', 'again', 'this week'].map((end) => postOf(start, 'a', ['billing error', {}], end)),
  );
  await using model = await indexTiny();
  const textsIn = async (annotator) =>
    (await model.annotate('He noticed a billing error today', { annotator })).map(({ text }) => text);
  await using annotator = await train({
    task: 'annotate',
    data,
    batchSize: 4,
    epochs: 4,
    learningRate: 1e-4,
    ...ONE_CORE,
  });
  t.deepEqual([await textsIn(true), await textsIn(annotator)], [[], ['billing error']]);
  t.like(
    await model.annotate('Naproxen gave me a rash, but no fever.', { annotator, kinds: ['finding', 'drug'] }),
    [{ kind: 'drug' }, { role: 'reaction', drugs: [0] }, { negated: true }],
  );
});

test('posts with no mention, and two starting points, are refused', async (t) => {
  const data = [postOf('nothing here')];
  await fails(t, train({ task: 'annotate', data }), 'BAD_DATA', /nothing to learn/);
  await fails(
    t,
    train({ task: 'annotate', data, encoder: TINY_BERT, annotator: 'a' }),
    'INVALID_OPTION',
    /one of them/,
  );
});
