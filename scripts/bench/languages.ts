// How often text is taken for another language than English. See docs/results/languages.md.
//   npx tsx scripts/bench/languages.ts DATA_FOLDER CADEC_FOLDER
// No model lends its words, so this is the worst case for English.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath } from '../../lib/io/paths.js';
import { CleanText } from '../../lib/tasks/annotate/clean.js';
import { areForeign, findForeignPassages } from '../../lib/tasks/shared/language.js';
import { allNames } from '../../lib/terminology/names.js';
import { matchKey } from '../../lib/tokenizer/keys.js';
import { readHpo, readJsonLines, readText, readTsv } from '../medical/sources.js';
import { readCadec, tuningPostNames } from './medical/sets.js';

const [root, cadec] = process.argv.slice(2);
const knowsWord = () => false;

function report(name: string, flags: boolean[]): void {
  const flagged = flags.filter(Boolean).length;
  console.log(`| ${name} | ${flags.length} | ${flagged} | ${((100 * flagged) / flags.length).toFixed(1)} |`);
}

async function reportPhrases(name: string, phrases: string[]): Promise<void> {
  report(name, await areForeign([...new Set(phrases)], knowsWord));
}

async function reportPosts(name: string, posts: string[]): Promise<void> {
  const texts = posts.map((post) => new CleanText(post).text);
  const passages = await Promise.all(texts.map((text) => findForeignPassages(text, knowsWord)));
  report(
    name,
    passages.map(({ length }) => length > 0),
  );
  const unread = passages.flat().reduce((sum, { start, end }) => sum + end - start, 0);
  console.log(`  ${((100 * unread) / texts.join('').length).toFixed(1)}% of their characters`);
}

const textsOf = (rows: { text: string }[]) => rows.map(({ text }) => text);

// The rows at even places were tuned on.
const fixture = await readTsv(packagePath('test', 'fixtures', 'annotator'), 'languages.tsv');
const heldOut = fixture.filter((_, index) => index % 2 === 1);
const rowsIn = (isEnglish: boolean) =>
  heldOut.flatMap(([language, text]) => ((language === 'en') === isEnglish ? text : []));
await reportPhrases('Hard English phrases', rowsIn(true));
await reportPhrases("CADEC's phrases", textsOf((await readCadec(root, cadec)).rows));
const names = await tuningPostNames(cadec);
await reportPosts(
  "CADEC's posts",
  await Promise.all(names.map((name) => readFile(join(cadec, 'text', `${name}.txt`), 'utf8'))),
);
const folds = Array.from({ length: 10 }, (_, fold) =>
  readText(root, `twadr-l/TwADR-L.fold-${fold}.test.txt`),
);
const tweets = (await Promise.all(folds)).flatMap((fold) => fold.trim().split('\n'));
await reportPhrases(
  "TwADR-L's phrases",
  tweets.map((line) => line.split('\t')[2]),
);
type Observation = { text: string; spans: { text: string }[] };
const observations = await readJsonLines<Observation>(root, 'biocreative8-t3/train.jsonl');
await reportPhrases("BioCreative VIII's spans", textsOf(observations.flatMap(({ spans }) => spans)));
await reportPosts("BioCreative VIII's observations", textsOf(observations));

await reportPhrases('Phrases and posts in other languages', rowsIn(false));
const cases = await readJsonLines<Observation>(root, 'codiesp/dev.jsonl');
await reportPosts("CodiEsp's cases", textsOf(cases));
await reportPhrases("CodiEsp's spans", textsOf(cases.flatMap(({ spans }) => spans)));
const english = new Set((await readHpo(root)).concepts.flatMap(allNames).map(matchKey));
const translations = (await readTsv(root, 'hpo-translations/translations.tsv.gz')).filter(
  ([, , kind, status, text]) =>
    kind !== 'definition' && status === 'OFFICIAL' && !english.has(matchKey(text)),
);
for (const language of ['zh', 'ja', 'cs', 'tr', 'de', 'it', 'es', 'pt', 'fr']) {
  const terms = translations.filter(([its]) => its === language).map((row) => row[4]);
  await reportPhrases(`HPO's names, ${language}`, terms);
}
