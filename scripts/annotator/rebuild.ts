// Rebuilds the shipped annotator from our passages and PHEE's training set. See models/annotator/README.md.
//   npx tsx scripts/annotator/rebuild.ts DATA_FOLDER [--work FOLDER] [--options JSON] [--trial]
// Each stage is saved under --work as it goes, so the same command carries on. --options are those of `train`, and
// --trial leaves the shipped annotator as it is.
import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { cachePath } from '../../lib/io/paths.js';
import { type FitPlan, fitAnnotator } from '../../lib/tasks/annotate/annotator/fit.js';
import { releaseNetwork, SHIPPED_ANNOTATOR } from '../../lib/tasks/annotate/annotator/state.js';
import type { TrainingPost } from '../../lib/tasks/annotate/annotator/targets.js';
import type { LabellingOptions } from '../../lib/tasks/shared/labelling/options.js';
import { HEAD_FILE, MANIFEST_FILE, MODEL_FOLDER } from '../../lib/tasks/shared/store.js';
import { Random } from '../../lib/training/random.js';
import { TrainingRun } from '../../lib/training/run.js';
import { logProgress } from '../medical/progress.js';
import { packEncoder } from '../medical/quantize.js';
import { writeChecksums } from '../shipped-files.js';
import { damage, readNames } from './damage.js';
import { type Piece, readPassages, toPost } from './passages.js';
import { readPheeTraining } from './phee.js';
import { writeSenses } from './senses.js';

const FIRST_STAGE = { epochs: 1, batchSize: 16, learningRate: 2.5e-4, headLearningRate: 2e-3, warmup: 0.05 };
const SECOND_STAGE = { epochs: 1, batchSize: 24, learningRate: 1.2e-4, headLearningRate: 1e-3, warmup: 0.1 };
/** The share of the first stage's text that the second repeats, so that nothing is forgotten. */
const REPEATED = 0.3;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    work: { type: 'string', default: cachePath('rebuild') },
    options: { type: 'string', default: '{}' },
    trial: { type: 'boolean' },
  },
});
const [root] = positionals;
if (!root) throw new Error('Give the folder that holds phee/train.jsonl.gz.');
const given: LabellingOptions = JSON.parse(values.options);

/** A stage that has been saved is not run again. */
async function runStage(
  name: string,
  recipe: LabellingOptions,
  start: FitPlan['start'],
  training: TrainingPost[],
): Promise<string> {
  const output = join(values.work, name);
  if (existsSync(output)) return output;
  const run = await TrainingRun.open({ ...recipe, ...given, output, onProgress: logProgress }, MODEL_FOLDER);
  await releaseNetwork(await fitAnnotator(run, { start, training, validation: [] }));
  return output;
}

const [passages, hard] = [await readPassages(), await readPassages('hard')];
const [names, phee] = [await readNames(), await readPheeTraining(root)];
const random = new Random(1, 'damage');
const damaged = (some: Piece[][]) => some.map((passage) => toPost(damage(passage, names, random)));
const repeated = <Item>(items: Item[]) => random.sample(items, Math.round(REPEATED * items.length));

const first = await runStage('annotator', FIRST_STAGE, { encoder: given.encoder ?? 'minilm' }, [
  ...passages.map(toPost),
  ...phee,
  ...damaged(passages),
  ...damaged(passages),
  ...phee,
]);
const second = await runStage('annotator-hard', SECOND_STAGE, { annotator: first }, [
  ...hard.map(toPost),
  ...damaged(hard),
  ...damaged(repeated(passages)),
  ...repeated(phee),
]);
if (!values.trial) {
  await writeSenses([...passages, ...hard]);
  await packEncoder(second, SHIPPED_ANNOTATOR);
  for (const file of [HEAD_FILE, MANIFEST_FILE]) await cp(join(second, file), join(SHIPPED_ANNOTATOR, file));
  await writeChecksums();
}
console.log(values.trial ? second : SHIPPED_ANNOTATOR);
