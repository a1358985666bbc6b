// Measures what examples for some concepts cost the others. See docs/results/medical.md.
//   npx tsx scripts/bench/medical/balance.ts DATA_FOLDER hpo|medic [--concepts N] [--shares 0.02,0.2] [--options JSON] [--seed N]
// Some of each concept's synonyms are taken out of the terminology. They are its examples if it is among the chosen
// share, and its test phrases if not. --concepts keeps a part of the terminology, for speed.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import {
  type Example,
  loadTerminology,
  type TerminologyConcept,
  type TrainOptions,
  train,
} from '../../../lib/index.js';
import { bagOfWords } from '../../../lib/tokenizer/keys.js';
import { Random } from '../../../lib/training/random.js';
import { HPO_FILE } from '../../medical/sources.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    concepts: { type: 'string', default: 'Infinity' },
    shares: { type: 'string', default: '0.02,0.2,0.5' },
    options: { type: 'string', default: '{}' },
    seed: { type: 'string', default: '1' },
  },
});
const [root, name] = positionals;
const random = new Random(Number(values.seed), 'balance');
const MAX_TAKEN_OUT = 6;

type Split = { concept: TerminologyConcept; takenOut: string[] };

/** HPO's lay synonyms are taken out. */
async function splitHpo(): Promise<Split[]> {
  const whole = await loadTerminology(join(root, HPO_FILE));
  const formal = await loadTerminology(join(root, HPO_FILE), { excludeSynonymTypes: ['layperson'] });
  return formal.concepts.map((concept) => ({ concept, takenOut: whole.get(concept.id)?.synonyms ?? [] }));
}

/** MEDIC's concepts keep their first two synonyms. */
async function splitMedic(): Promise<Split[]> {
  const { concepts } = await loadTerminology(join(root, 'medic', 'TERMINOLOGY.txt'));
  return concepts.map(({ synonyms = [], ...concept }) => ({
    concept: { ...concept, synonyms: synonyms.slice(0, 2) },
    takenOut: synonyms.slice(2),
  }));
}

function withoutRepeats({ concept, takenOut }: Split): Split {
  const bags = new Set([concept.name, ...(concept.synonyms ?? [])].map(bagOfWords));
  const distinct = takenOut.filter((text) => !bags.has(bagOfWords(text)) && bags.add(bagOfWords(text)));
  return { concept, takenOut: distinct.slice(0, MAX_TAKEN_OUT) };
}

// Neighbouring ids tend to be similar concepts, so a run of them keeps the competition that a random sample would lose.
const all = (await (name === 'hpo' ? splitHpo() : splitMedic())).toSorted((a, b) =>
  a.concept.id.localeCompare(b.concept.id),
);
const size = Math.min(Number(values.concepts), all.length);
const start = name === 'hpo' ? 0 : all.length - size;
const splits = all.slice(start, start + size).map(withoutRepeats);
const terminology = splits.map(({ concept }) => concept);
const candidates = random.sample(splits.filter(({ takenOut }) => takenOut.length > 0));
const examplesOf = (some: Split[]): Example[] =>
  some.flatMap(({ concept, takenOut }) => takenOut.map((text) => ({ text, concept: concept.id })));

// Lending would give the synonyms back.
const options: TrainOptions = { terminology, lend: false, ...JSON.parse(values.options) };
await using baseline = await train({ ...options, epochs: 0 });
console.log(
  '| Concepts with examples | Examples | Test phrases | Others, with no examples | Others, with them |',
);
for (const share of values.shares.split(',').map(Number)) {
  const count = Math.round(share * candidates.length);
  const [data, test] = [examplesOf(candidates.slice(0, count)), examplesOf(candidates.slice(count))];
  await using model = await train({ ...options, data });
  const accuracies = [await baseline.evaluate(test), await model.evaluate(test)].map(({ accuracy }) =>
    (100 * accuracy).toFixed(1),
  );
  console.log(`| ${name}, ${100 * share}% | ${data.length} | ${test.length} | ${accuracies.join(' | ')} |`);
}
