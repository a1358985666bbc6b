import { createHash } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { type Example, readExamples } from '../../../data/examples.js';
import { systemCode } from '../../../errors.js';
import { exists } from '../../../io/files.js';
import { packagePath } from '../../../io/paths.js';
import { verifyShipped } from '../../../io/shipped.js';
import type { DeviceOptions } from '../../../model/device.js';
import type { ProgressOptions } from '../../../progress.js';
import { loadTerminology } from '../../../terminology/load.js';
import { BACKGROUND_FILE, readBackground } from '../train/background.js';

const CONCEPTS_FILE = packagePath('models', 'starter', 'concepts.tsv');
const PHRASES_FILE = packagePath('models', 'starter', 'phrases.tsv');
const SOURCE = { system: 'http://human-phenotype-ontology.org', version: '2024-08-13' };
const RECIPE = { encoder: 'minilm', lend: false, balance: false, annotator: true };
/** Goes up when the same files would give another model, so that a cached one is not used. */
const REVISION = '2';

/** People try the starter model on anything, so it also learns the background texts as examples of no concept. */
async function readStarterExamples(): Promise<Example[]> {
  const { examples } = await readExamples(await verifyShipped(PHRASES_FILE));
  return [
    ...examples.map(({ text, concepts, line }) => ({ text, concept: concepts, id: `phrases.tsv:${line}` })),
    ...(await readBackground()).map((text) => ({ text, concept: null })),
  ];
}

export const starterModel = {
  notice: 'Training the starter model, once. It is a demonstration, not for clinical decisions.',

  async hash(): Promise<string> {
    const hash = createHash('sha256').update(REVISION);
    for (const file of [CONCEPTS_FILE, PHRASES_FILE, BACKGROUND_FILE]) hash.update(await readFile(file));
    return hash.digest('hex');
  },

  async make(output: string, options: DeviceOptions & ProgressOptions): Promise<void> {
    const { trainNormalizer } = await import('../train/train.js');
    const terminology = await loadTerminology(await verifyShipped(CONCEPTS_FILE), SOURCE);
    const plan = { ...options, ...RECIPE, data: await readStarterExamples(), terminology, output };
    const model = await trainNormalizer(plan).catch(async (error: unknown) => {
      // A checkpoint that another release left, or a damaged one, is not the user's to sort out.
      const refused = systemCode(error) === 'OUTPUT_REFUSED' || systemCode(error) === 'BAD_CHECKPOINT';
      const checkpoint = `${output}.checkpoint`;
      if (!refused || !(await exists(checkpoint))) throw error;
      await rm(checkpoint, { recursive: true });
      return trainNormalizer(plan);
    });
    await model.dispose();
  },
};
