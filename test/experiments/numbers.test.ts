import test from 'ava';
import fc from 'fast-check';
import { makeFolds, measureOverlap, subsample } from '../../lib/experiments/data/folds.js';
import { analyse } from '../../lib/experiments/metrics/analysis.js';
import { holm, meanAndDeviation, pairedTest } from '../../lib/experiments/metrics/statistics.js';
import { compareVariants } from '../../lib/experiments/report/comparisons.js';
import { wilsonInterval } from '../../lib/tasks/normalize/index.js';
import { largestGap, reference } from '../tasks/support.js';

const { pairedTests, wilson } = reference('baselines.json');
const setOf = (rows) => ({
  source: 'rows',
  names: new Map(),
  examples: rows.map(([text, ...concepts], at) => ({ text, concepts, line: at + 1 })),
});

test("the paired test and the intervals agree with SciPy's", (t) => {
  for (const { counts, p, interval } of pairedTests) {
    const ours = pairedTest([1, -1, 0].flatMap((value, at) => Array(counts[at]).fill(value)));
    t.true(largestGap([p, ...interval], [ours.p, ...ours.interval]) < 1e-9, String(counts));
  }
  for (const [right, count, ...ends] of wilson)
    t.true(largestGap(ends, wilsonInterval(right / count, count)) < 1e-12);
  t.is(pairedTest([0, 0]).p, 1);
  t.true(largestGap(holm([0.04, 0.01, 0.03, 0.6]), [0.09, 0.04, 0.09, 0.6]) < 1e-12);
  t.deepEqual(
    [meanAndDeviation([1, 3, 5]), meanAndDeviation([2])],
    [
      { mean: 3, deviation: 2 },
      { mean: 2, deviation: null },
    ],
  );
});

test('variants are compared on the runs that both have, and more seeds are not more rows', (t) => {
  const job = (fold, seed, rights) => ({
    run: { fold: { number: fold }, seed },
    result: rights && { outcomes: rights.map((right) => ({ right })) },
  });
  const variantPlan = (name, point, ...runs) => ({ variant: { name, point }, runs });
  const comparisons = compareVariants([
    variantPlan('a', { x: 1, y: 1 }, job(0, 1, [0, 0, 1]), job(0, 2, [0, 1, 1]), job(1, 1, [0, 0])),
    variantPlan('b', { x: 2, y: 1 }, job(0, 1, [1, 1, 1]), job(0, 2, [1, 1, 1]), job(1, 1)),
    variantPlan('c', { x: 3, y: 2 }, job(0, 1, [1, 1, 1])),
  ]);
  t.is(comparisons.length, 1);
  t.like(comparisons[0], { first: 'a', second: 'b', rows: 3, gained: 2, lost: 0, difference: 0.5, p: 0.5 });
});

test('made folds test each row once, and disjoint ones share no phrase', async (t) => {
  const rows = fc.array(fc.tuple(fc.stringMatching(/^[abAB]{1,4}$/), fc.constantFrom('1', '2', '3')), {
    minLength: 40,
    maxLength: 80,
  });
  await fc.assert(
    fc.asyncProperty(rows, fc.integer({ min: 2, max: 4 }), async (some, count) => {
      const set = setOf(some);
      const random = await makeFolds(set, count, 'random');
      t.deepEqual(
        random.flatMap(({ test }) => test.examples).sort((a, b) => a.line - b.line),
        set.examples,
      );
      const sizes = random.map(
        ({ test }) => test.examples.filter(({ concepts }) => concepts[0] === '1').length,
      );
      t.true(Math.max(...sizes) - Math.min(...sizes) <= 1);
      const distinct = new Set(some.map((row) => row.join().toLowerCase())).size;
      for (const fold of await makeFolds(set, count, 'disjoint')) {
        const { train, test, seen } = await measureOverlap(fold);
        t.deepEqual([train + test, seen], [distinct, 0]);
      }
      const [small, large] = [0.3, 0.8].map((share) => subsample(set, share, 1).examples);
      t.true(small.length === Math.round(0.3 * some.length) && small.every((row) => large.includes(row)));
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('overlap counts seen phrases, contradicted ones and new concepts', async (t) => {
  const fold = {
    train: setOf([['Sore head', '1'], ['tired', '2'], ['hello']]),
    test: setOf([['sore  head.', '1'], ['tired', '1'], ['itch', '3'], ['hello']]),
  };
  t.deepEqual(await measureOverlap(fold), { train: 3, test: 4, seen: 3, contradicted: 1, unseenConcept: 1 });
});

test('risk against coverage keeps ties together and never answers what is withheld', (t) => {
  const rows = [
    ['a', 'a', 0.9],
    ['a', 'b', 0.8],
    ['b', 'b', 0.8],
    ['a', 'b', 0.4],
    [undefined, 'a', 0.95, true],
  ];
  const outcomes = rows.map(([expected, given, confidence, withheld], at) => ({
    expected: expected ? [expected] : [],
    given,
    confidence,
    withheld,
    right: withheld || expected === given,
    seen: at === 0,
  }));
  t.deepEqual(
    analyse(outcomes, (id) => id.toUpperCase()),
    {
      seen: { examples: 1, accuracy: 1 },
      unseen: { examples: 4, accuracy: 0.5 },
      riskCoverage: [
        { confidence: 0.9, coverage: 0.2, risk: 0 },
        { confidence: 0.8, coverage: 0.6, risk: 1 / 3 },
        { confidence: 0.4, coverage: 0.8, risk: 0.5 },
      ],
      confusions: [{ expected: { id: 'a', name: 'A' }, given: { id: 'b', name: 'B' }, count: 2 }],
    },
  );
});
