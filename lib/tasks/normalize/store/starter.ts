import { createHash } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { type Example, readExamples } from '../../../data/examples.js';
import { BertmcnError, messageOf, systemCode } from '../../../errors.js';
import { exists } from '../../../io/files.js';
import { makeOnce } from '../../../io/lock.js';
import { inform } from '../../../io/notices.js';
import { cachePath, packagePath } from '../../../io/paths.js';
import { type DeviceOptions, loadRuntime } from '../../../model/device.js';
import type { ProgressOptions } from '../../../progress.js';
import { loadTerminology } from '../../../terminology/load.js';
import { FORMAT_VERSION } from '../../shared/store.js';
import { BACKGROUND_FILE, readBackground } from '../train/background.js';
import { trainNormalizer } from '../train/train.js';

const STARTER = {
  concepts: packagePath('models', 'starter', 'concepts.tsv'),
  phrases: packagePath('models', 'starter', 'phrases.tsv'),
  source: { system: 'http://human-phenotype-ontology.org', version: '2024-08-13' },
};

/** People try the starter model on anything, so it also learns the background texts as examples of no concept. */
async function starterExamples(): Promise<Example[]> {
  const { examples } = await readExamples(STARTER.phrases);
  return [
    ...examples.map(({ text, concepts }) => ({ text, concept: concepts })),
    ...(await readBackground()).map((text) => ({ text, concept: null })),
  ];
}

/** The starter model's folder in the cache, named after what it is made from. It is trained if it is not there. */
export async function starterFolder(options: DeviceOptions & ProgressOptions): Promise<string> {
  const hash = createHash('sha256').update(String(FORMAT_VERSION));
  for (const file of [STARTER.concepts, STARTER.phrases, BACKGROUND_FILE]) hash.update(await readFile(file));
  const folder = cachePath('models', `starter-${hash.digest('hex').slice(0, 12)}`);
  if (await exists(folder)) return folder;
  // A missing runtime must be reported before the training is announced.
  await loadRuntime();
  const build = async () => {
    const message = 'Training the starter model, once. It is a demonstration, not for clinical decisions.';
    inform(options, message);
    const terminology = await loadTerminology(STARTER.concepts, STARTER.source);
    const plan = { ...options, data: await starterExamples(), terminology, output: folder };
    const model = await trainNormalizer(plan).catch(async (error: unknown) => {
      // A checkpoint that another release left, or a damaged one, is not the user's to sort out.
      const refused = systemCode(error) === 'OUTPUT_REFUSED' || systemCode(error) === 'BAD_CHECKPOINT';
      const checkpoint = `${folder}.checkpoint`;
      if (!refused || !(await exists(checkpoint))) throw error;
      await rm(checkpoint, { recursive: true });
      return trainNormalizer(plan);
    });
    await model.dispose();
  };
  await makeOnce(`${folder}-training`, () => exists(folder), build, options).catch((error: unknown) => {
    if (systemCode(error) !== 'FILE_ACCESS') throw error;
    const cause = 'The starter model is trained on first use, which needs a cache that can be written.';
    throw new BertmcnError('FILE_ACCESS', `${cause} ${messageOf(error)}`, { cause: error });
  });
  return folder;
}
