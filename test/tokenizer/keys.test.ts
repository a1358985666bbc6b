import test from 'ava';
import fc from 'fast-check';
import { batchesOf } from '../../lib/tokenizer/batches.js';
import { fingerprint, matchKey, TrigramSets, trigrams, wordKey, wordsOf } from '../../lib/tokenizer/keys.js';

test('matchKey ignores case, spacing, hyphens between words and outer punctuation', (t) => {
  for (const text of [
    'Head ache',
    ' head \t ache ',
    'head-ache',
    '“Head–ache!”',
    'ｈｅａｄ\u00a0ache.',
    'he\u00adad ache',
  ]) {
    t.is(matchKey(text), 'head ache');
  }
  t.is(matchKey('Me\u0301nie\u0300re’s'), "ménière's");
});

test('matchKey keeps what can change the meaning', (t) => {
  const texts = ['ER+', 'ER-', 'ER', '?MI', 'MI', '.5 mg', '5 mg', '1-2', '1 2', '>5', '<5', '?', '!', ''];
  t.is(new Set(texts.map(matchKey)).size, texts.length);
});

test('saved models depend on these exact fingerprints and trigrams', (t) => {
  t.deepEqual(['Head ache', 'ménière'].map(fingerprint), [3134272042403288, 2315205147424061]);
  t.deepEqual(trigrams(wordsOf('Ache')), [74166, 212425, 229020, 242083]);
  t.is(wordKey('a'), 0xe40c292c | 0); // FNV-1a's published value
});

test('fingerprints of similar phrases do not collide, even in their high bits alone', (t) => {
  const keys = Array.from({ length: 20_000 }, (_, index) => fingerprint(`phrase ${index}`));
  t.is(new Set(keys).size, keys.length);
  t.true(new Set(keys.map((key) => Math.floor(key / 2 ** 32))).size > 0.99 * keys.length);
});

test('trigrams ignore case, accents, punctuation and word order', (t) => {
  t.deepEqual(trigrams(wordsOf("Ménière's  disease!")), trigrams(wordsOf('disease, menieres')));
  t.deepEqual(
    ['', '?!', 'a', 'ache ache'].map((text) => trigrams(wordsOf(text)).length),
    [0, 0, 1, 4],
  );
});

test('any text gives a safe fingerprint, and sorted trigrams that native code accepts', (t) => {
  const property = fc.property(fc.string({ unit: 'binary' }), (text) => {
    const inOrder = (gram: number, at: number, grams: number[]) =>
      gram > (grams[at - 1] ?? -1) && gram < 2 ** 18;
    return Number.isSafeInteger(fingerprint(text)) && trigrams(wordsOf(text)).every(inOrder);
  });
  t.notThrows(() => fc.assert(property, { seed: 1 }));
});

test('TrigramSets packs sets end to end as it grows', (t) => {
  const sets = [[1, 2], [], [...new Array(1000).keys()], [3]];
  const packer = new TrigramSets();
  for (const set of sets) packer.add(set);
  t.deepEqual(packer.pack(), {
    grams: Int32Array.from(sets.flat()),
    gramOffsets: Int32Array.of(0, 2, 2, 1002, 1003),
  });
});

test('batches fill a budget of tokens, in which a long text counts as cut', (t) => {
  const items = ['a', 'b', 'c', 'x'.repeat(999), 'd', 'e'].map((text) => ({ text }));
  t.deepEqual(
    [...batchesOf(items, 9, 8)].map((batch) => batch.length),
    [3, 2, 1],
  );
  t.deepEqual([...batchesOf([], 9, 8)], []);
});
