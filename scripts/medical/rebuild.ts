// Rebuilds the `medical` terminology and encoder from the open sources and our text. See models/medical/README.md.
//   npx tsx scripts/medical/rebuild.ts DATA_FOLDER [--work FOLDER] [--options JSON] [--definitions] [--trial]
// The run is saved under --work as it goes, so the same command carries on. --options go to trainEncoder, and
// --trial leaves the shipped encoder as it is.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { trainEncoder } from '../../lib/index.js';
import { cachePath } from '../../lib/io/paths.js';
import { shippedEncoder } from '../../lib/pretrained/presets.js';
import { readCorpus } from './corpus.js';
import { logProgress } from './progress.js';
import { packEncoder } from './quantize.js';
import { writeTables } from './tables.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    work: { type: 'string', default: cachePath('rebuild') },
    options: { type: 'string', default: '{}' },
    definitions: { type: 'boolean' },
    trial: { type: 'boolean' },
  },
});
const [root] = positionals;
if (!root)
  throw new Error('Give the folder that holds the open sources. models/medical/README.md lists them.');

await writeTables(root);
const { definitions, ...corpus } = await readCorpus(root);
const { encoder } = await trainEncoder({
  ...corpus,
  ...(values.definitions && { definitions }),
  ...JSON.parse(values.options),
  output: join(values.work, 'encoder'),
  onProgress: logProgress,
});
if (!values.trial) await packEncoder(encoder, shippedEncoder('medical'));
console.log(values.trial ? encoder : shippedEncoder('medical'));
