import test from 'ava';
import type { Model } from '../../lib/index.js';
import { scratchFile } from '../data/support.js';
import { CONCEPTS, indexTiny, LEARNS, TRAINING, trainTiny } from '../tasks/support.js';

export const [FOLDER, OTHER_FOLDER] = [scratchFile('model'), scratchFile('other')];
export let model: Model;
export let other: Model;

test.serial.before(async () => {
  model = await trainTiny({ data: TRAINING, terminology: CONCEPTS, ...LEARNS, output: FOLDER });
  other = await indexTiny({ output: OTHER_FOLDER });
});
