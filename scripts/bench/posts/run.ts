// Scores `annotate` on whole posts, beside medspaCy and FastHPOCR. See docs/results/annotation.md.
//   npx tsx scripts/bench/posts/run.ts DATA_FOLDER CADEC_FOLDER [--only ROWS] [--model MODEL] [--options JSON] [--misses]
//     [--limit N] [--threads N] [--precision int8] [--python FILE] [--work FOLDER]
// --options go to `annotate`, as in {"minResemblance":0.8}. --limit takes N texts of each set, evenly spread.
// --python has peers/requirements.txt installed; without it the peers are left out. --work keeps FastHPOCR's index.
import { cadec } from './cadec.js';
import { denial, medspacy } from './denial.js';
import { phee } from './phee.js';
import { fasthpocr, gsc } from './phenotypes.js';
import { errands, sentences } from './sentences.js';
import { disposeModel, settings } from './settings.js';
import { speed } from './speed.js';
import { watchlist } from './watchlist.js';

const ROWS: Record<string, () => Promise<void>> = {
  cadec,
  phee,
  denial,
  medspacy,
  gsc,
  fasthpocr,
  watchlist: () => watchlist('watchlist'),
  'watchlist-tuning': () => watchlist('watchlist-tuning'),
  sentences,
  errands,
  speed,
};

const names = settings.only ?? Object.keys(ROWS);
if (!names.every((name) => Object.hasOwn(ROWS, name)))
  throw new Error(`--only takes a list of: ${Object.keys(ROWS).join(', ')}.`);
console.log('| Measure | Expected | Precision | Recall | F1, or the figure |');
for (const name of names) await ROWS[name]();
await disposeModel();
