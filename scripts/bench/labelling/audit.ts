// Plants wrong labels in a tenth of a CADEC training fold, and counts those that are found. See docs/results/labelling.md.
//   npx tsx scripts/bench/labelling/audit.ts DATA_FOLDER [--fold 1] [--work FOLDER]
// --train also audits with a model that was trained on the neighbours' wrong labels.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type Model, train } from '../../../lib/index.js';
import { cachePath } from '../../../lib/io/paths.js';
import { Random } from '../../../lib/training/random.js';
import { namesModel, ONE_THREAD, openFold, percent, printRow, type Row } from './folds.js';

const NEIGHBOURS = 5;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    fold: { type: 'string', default: '1' },
    work: { type: 'string', default: cachePath('labelling') },
    train: { type: 'boolean' },
  },
});
const fold = await openFold(positionals[0], 'cadec', Number(values.fold));
await using indexed = await namesModel(fold, join(values.work, 'cadec'));

const { concepts } = indexed.terminology;
const ranked = await indexed.predict(
  concepts.map(({ name }) => name),
  { topK: NEIGHBOURS + 1 },
);
const neighbours = new Map(
  concepts.map(({ id }, at) => [id, ranked[at].candidates.map(({ concept }) => concept.id)]),
);
const WRONG_LABELS = {
  'Any concept': () => concepts.map(({ id }) => id),
  'A neighbour': (id: string) => neighbours.get(id) ?? [],
};

printRow(
  'Wrong label',
  'Model',
  'Planted',
  'Of the top N',
  'Right suggestion',
  'Listed',
  'Update warns: planted',
  'Others',
);
for (const [kind, choicesFor] of Object.entries(WRONG_LABELS)) {
  const random = new Random(1, kind);
  const planted = new Set(random.sample(fold.pool, Math.round(fold.pool.length / 10)));
  const wrong = ({ concept }: Row) =>
    random.sample(
      choicesFor(concept).filter((id) => id !== concept),
      1,
    )[0];
  const data = fold.pool.map((row) => (planted.has(row) ? { ...row, concept: wrong(row) } : row));
  const isPlanted = ({ line }: { line: number }) => planted.has(fold.pool[line - 1]);

  const audit = async (model: Model) => {
    const suspects = await model.audit(data);
    const found = suspects.slice(0, planted.size).filter(isPlanted);
    const restored = found.filter(({ line, suggested }) => suggested === fold.pool[line - 1].concept);
    return [
      planted.size,
      percent(found.length / planted.size),
      percent(restored.length / found.length),
      suspects.length,
    ];
  };
  await using updated = await indexed.update({ examples: data });
  const { suspects = [] } = updated.report;
  const caught = suspects.filter(isPlanted).length;
  const warned = [caught / planted.size, (suspects.length - caught) / (data.length - planted.size)].map(
    percent,
  );
  printRow(kind, 'Names', ...(await audit(indexed)), ...warned);
  if (!values.train || kind !== 'A neighbour') continue;
  await using trained = await train({ terminology: fold.terminology, data, ...ONE_THREAD });
  printRow(kind, 'Trained on them', ...(await audit(trained)));
}
