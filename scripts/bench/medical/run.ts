// Scores models that have seen no real labels. See docs/results/medical.md.
//   npx tsx scripts/bench/medical/run.ts DATA_FOLDER CADEC_FOLDER [--model MODEL] [--options JSON] [--only names|model]
// --model is scored on HPO's ids. --options go to `train`, which indexes CADEC's names.
import { parseArgs } from 'node:util';
import { load, type Model, type TrainOptions, train } from '../../../lib/index.js';
import { readHpo } from '../../medical/sources.js';
import { overlapTest, type Row, readBioCreative, readCadec, readHardPhrases, withHpoIds } from './sets.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: 'string', default: 'medical' },
    options: { type: 'string', default: '{}' },
    only: { type: 'string' },
  },
});
const [root, posts] = positionals;
const options: TrainOptions = JSON.parse(values.options);
const overlaps = await overlapTest();

type Scored = Row & { isFirst: boolean; isAnswered: boolean; isWrong: boolean; isFar: boolean };

async function score(model: Model, rows: Row[]): Promise<Scored[]> {
  const { terminology } = model;
  const predictions = await model.predict(rows.map(({ text }) => text));
  const parentsOf = (id: string) => terminology.get(id)?.parents ?? [];
  return rows.map((row, index) => {
    const { concept, candidates } = predictions[index];
    const expected = row.expected.map((id) => terminology.get(id)?.id ?? id);
    const first = candidates[0]?.concept.id;
    const isFirst = expected.includes(first);
    const isNear = expected.some((id) => parentsOf(id).includes(first) || parentsOf(first).includes(id));
    const isWrong = concept !== null && !isFirst;
    return { ...row, isFirst, isAnswered: concept !== null, isWrong, isFar: isWrong && !isNear };
  });
}

function percent(rows: Scored[], holds: (row: Scored) => boolean): string {
  return rows.length > 0 ? ((100 * rows.filter(holds).length) / rows.length).toFixed(1) : '-';
}

function report(name: string, all: Scored[]): void {
  const parts = {
    all,
    'tuned on': all.filter(({ isTuning }) => isTuning),
    'not tuned on': all.filter(({ isTuning }) => !isTuning),
    'not tuned on, nor in our text': all.filter(({ isTuning, text }) => !isTuning && !overlaps(text)),
  };
  for (const [part, rows] of Object.entries(parts)) {
    const answers = rows.filter(({ isAnswered }) => isAnswered);
    const cells = [
      percent(rows, ({ text }) => overlaps(text)),
      percent(rows, ({ isFirst }) => isFirst),
      percent(rows, ({ isAnswered }) => isAnswered),
      percent(answers, ({ isWrong }) => isWrong),
      percent(answers, ({ isFar }) => isFar),
      percent(rows, ({ isWrong }) => isWrong),
    ];
    if (rows.length > 0) console.log(`| ${name}: ${part} | ${rows.length} | ${cells.join(' | ')} |`);
  }
}

console.log(
  '| Set | Rows | In our text | Accuracy | Answered | Wrong answers | Far-off answers | Rows coded wrongly |',
);
const cadec = await readCadec(root, posts);
for (const terminology of values.only === 'model' ? [] : [cadec.small, cadec.large.concepts]) {
  await using model = await train({ terminology, epochs: 0, ...options });
  report(`CADEC, ${terminology.length} names`, await score(model, cadec.rows));
}
if (values.only !== 'names') {
  const hpo = await readHpo(root);
  await using model = await load(values.model);
  report('CADEC in HPO', await score(model, withHpoIds(cadec.rows, hpo)));
  report('BioCreative VIII', await score(model, await readBioCreative(root, hpo)));
  const nearMisses = await readHardPhrases('near-misses');
  report('Near misses', await score(model, nearMisses));
}
