// Finds and links the diseases in NCBI-disease's whole abstracts. See docs/results/annotation.md.
//   npx tsx scripts/bench/abstracts.ts DATA_FOLDER [--work FOLDER] [--options JSON] [--tagger JSON] [--tune] [--link-only]
// --options are the linking model's, and --tagger the tagger's. --tune scores the development abstracts instead.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { readAnnotated } from '../../lib/data/annotated/index.js';
import { load, type Mention, train } from '../../lib/index.js';
import { cachePath } from '../../lib/io/paths.js';
import { Abbreviations } from '../../lib/tasks/annotate/abbreviations.js';
import { type Abstract, abstractsOf, DATA_SETS, ncbiFile } from './data-sets.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    work: { type: 'string', default: cachePath('abstracts') },
    options: { type: 'string', default: '{}' },
    tagger: { type: 'string', default: '{}' },
    tune: { type: 'boolean' },
    'link-only': { type: 'boolean' },
  },
});
const [root] = positionals;
const options = JSON.parse(values.options);
const { threads } = options;
const folderFor = (...choices: string[]) =>
  join(values.work, createHash('sha256').update(choices.join()).digest('hex').slice(0, 8));
const percent = (part: number, whole: number) => ((100 * part) / whole).toFixed(1);

async function expandedMentions(abstracts: Abstract[]): Promise<Abstract['mentions']> {
  const all = abstracts.map(async ({ text, mentions }) => {
    const abbreviations = await Abbreviations.of(text);
    return mentions.map((mention) => ({ ...mention, text: abbreviations.expand(mention.text) }));
  });
  return (await Promise.all(all)).flat();
}

// It is given abbreviations written out, so it learns and is calibrated on them written out.
const output = folderFor('model', values.options);
if (!existsSync(output)) {
  const { terminology } = (await DATA_SETS.ncbi.open(root, 0)).train;
  const [all, validation] = await Promise.all(
    (['train', 'develop'] as const).map(async (part) =>
      expandedMentions(await abstractsOf(ncbiFile(root, part))),
    ),
  );
  const data = all.filter(({ concept }) => concept.every((id) => Object(terminology).get(id)));
  await (await train({ terminology, data, validation, ...options, output })).dispose();
}
await using model = await load(output, { threads });
const abstracts = await abstractsOf(ncbiFile(root, values.tune ? 'develop' : 'test'));
const expected = abstracts.flatMap(({ mentions }) => mentions);

console.log('| Gold mentions | Accuracy | Seen (rows) | Unseen (rows) |');
for (const [name, rows] of Object.entries({
  'As written': expected,
  Expanded: await expandedMentions(abstracts),
})) {
  const { accuracy, seen, unseen } = await model.evaluate(rows);
  const parts = [seen, unseen].map((part) => `${percent(part?.accuracy ?? 0, 1)} (${part?.examples})`);
  console.log(`| ${[name, percent(accuracy, 1), ...parts].join(' | ')} |`);
}

/** The pieces of a split list, such as "breast and ovarian cancer", are right together if the whole is expected. */
function report(name: string, found: Mention[][]): void {
  const idsOf = (ids: string[]) => ids.map((id) => model.concept(id)?.id ?? id);
  const counts = { spans: 0, found: 0, coded: 0, codes: 0, shared: 0, given: 0, due: 0 };
  for (const [index, { mentions }] of abstracts.entries()) {
    const ours = found[index];
    const wholes = ours.filter(
      (one) =>
        !ours.some(
          (other) => other !== one && other.parts && other.start <= one.start && one.end <= other.end,
        ),
    );
    counts.found += wholes.length;
    counts.codes += wholes.filter(({ concept }) => concept).length;
    for (const { start, end, concept } of mentions) {
      const match = wholes.find((mention) => mention.start === start && mention.end === end);
      counts.spans += Number(match !== undefined);
      counts.coded += Number(idsOf(concept).includes(match?.concept?.id ?? ''));
    }
    const [given, due] = [
      ours.flatMap(({ concept }) => concept?.id ?? []),
      mentions.flatMap(({ concept }) => idsOf(concept)),
    ].map((ids) => new Set(ids));
    counts.shared += [...given].filter((id) => due.has(id)).length;
    counts.given += given.size;
    counts.due += due.size;
  }
  const scores = (right: number, given: number, due: number) =>
    `${percent(2 * right, given + due)} (${percent(right, given)}, ${percent(right, due)})`;
  const cells = [
    scores(counts.spans, counts.found, expected.length),
    scores(counts.coded, counts.codes, expected.length),
    scores(counts.shared, counts.given, counts.due),
  ];
  console.log(`| ${[name, ...cells].join(' | ')} |`);
}

if (!values['link-only']) {
  const texts = abstracts.map(({ text }) => text);
  console.log(
    "\n| F1 (precision, recall) | Exact spans | Spans with the right code | Each abstract's concepts |",
  );
  report('No tagger', await model.annotate(texts));
  const saved = folderFor('tagger', values.tagger);
  if (!existsSync(saved)) {
    const data = (await readAnnotated(ncbiFile(root, 'train'), {})).map(({ text, entities }) => ({
      text,
      entities: entities.map((entity) => ({ ...entity, type: 'Disease' })),
    }));
    await (
      await train({ task: 'tag', data, threads, ...JSON.parse(values.tagger), output: saved })
    ).dispose();
  }
  await using tagger = await load(saved, { task: 'tag', threads });
  report('Tagger', await model.annotate(texts, { tagger }));
}
