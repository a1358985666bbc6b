import test from 'ava';
import { load } from '../../../lib/index.js';
import { scratchFile } from '../../data/support.js';
import { CONCEPTS, confidenceGap, LEARNS, ONE_CORE, TRAINING, trainTiny } from '../support.js';

test('a balanced model holds the concepts with examples back, also once it is saved', async (t) => {
  const options = { ...LEARNS, data: TRAINING, terminology: CONCEPTS, holdout: 0 };
  const output = scratchFile('model');
  await using balanced = await trainTiny({ ...options, balance: true, output });
  await using plain = await trainTiny({ ...options, balance: false });
  await using loaded = await load(output, ONE_CORE);
  // Knee swelling has no examples, and Headache has.
  const ask = (model) => model.predict('swelling in my head', { subtree: ['S7', 'S1'], minConfidence: 0 });
  const odds = ({ candidates }) => {
    const [without, having] = ['S7', 'S1'].map((id) => candidates.find(({ concept }) => concept.id === id));
    return without.confidence / having.confidence;
  };
  t.true(odds(await ask(balanced)) > 2 * odds(await ask(plain)));
  t.true(confidenceGap(await ask(balanced), await ask(loaded)) < 1e-6);
});
