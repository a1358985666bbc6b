// Rebuilds the shipped annotator from our passages and PHEE's training set. See models/annotator/README.md.
//   npx tsx scripts/annotator/rebuild.ts DATA_FOLDER [--work FOLDER] [--copies N] [--options JSON] [--trial]
// The run is saved under --work as it goes, so the same command carries on. Each passage is learnt --copies times,
// with other damage each time. --options are those of `train`, and --trial leaves the shipped annotator as it is.
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { cachePath } from '../../lib/io/paths.js';
import { fitAnnotator } from '../../lib/tasks/annotate/annotator/fit.js';
import { releaseNetwork, SHIPPED_ANNOTATOR } from '../../lib/tasks/annotate/annotator/state.js';
import type { LabellingOptions } from '../../lib/tasks/shared/labelling/options.js';
import { HEAD_FILE, MANIFEST_FILE, MODEL_FOLDER } from '../../lib/tasks/shared/store.js';
import { Random } from '../../lib/training/random.js';
import { TrainingRun } from '../../lib/training/run.js';
import { logProgress } from '../medical/progress.js';
import { packEncoder } from '../medical/quantize.js';
import { writeChecksums } from '../shipped-files.js';
import { damage, readNames } from './damage.js';
import { readPassages, toPost } from './passages.js';
import { readPheeTraining } from './phee.js';
import { writeSenses } from './senses.js';

const RECIPE = {
  encoder: 'minilm',
  epochs: 1,
  batchSize: 16,
  learningRate: 2.5e-4,
  headLearningRate: 2e-3,
  warmup: 0.05,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    work: { type: 'string', default: cachePath('rebuild') },
    copies: { type: 'string', default: '4' },
    options: { type: 'string', default: '{}' },
    trial: { type: 'boolean' },
  },
});
const [root] = positionals;
if (!root) throw new Error('Give the folder that holds phee/train.jsonl.gz.');

const [passages, names, phee] = [await readPassages(), await readNames(), await readPheeTraining(root)];
if (!values.trial) await writeSenses(passages);
const random = new Random(1, 'damage');
const training = Array.from({ length: Number(values.copies) }).flatMap((_, copy) => [
  ...passages.map((passage) => toPost(copy === 0 ? passage : damage(passage, names, random))),
  ...(copy % 2 === 0 ? phee : []),
]);

const output = join(values.work, 'annotator');
const options: LabellingOptions & typeof RECIPE = {
  ...RECIPE,
  ...JSON.parse(values.options),
  output,
  onProgress: logProgress,
};
const run = await TrainingRun.open(options, MODEL_FOLDER);
await releaseNetwork(
  await fitAnnotator(run, { start: { encoder: options.encoder }, training, validation: [] }),
);
if (!values.trial) {
  await packEncoder(output, SHIPPED_ANNOTATOR);
  for (const file of [HEAD_FILE, MANIFEST_FILE]) await cp(join(output, file), join(SHIPPED_ANNOTATOR, file));
  await writeChecksums();
}
console.log(values.trial ? output : SHIPPED_ANNOTATOR);
