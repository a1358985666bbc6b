// The shipped annotator, beside a tiny concept model that knows only its names.
import { readFileSync } from 'node:fs';
import test from 'ava';
import { load, type Model } from '../../../lib/index.js';
import { Random } from '../../../lib/training/random.js';
import { scratchFile } from '../../data/support.js';
import { fails, fixture, indexTiny, ONE_CORE } from '../support.js';

const NAMES = 'headache, fever, cough, nausea, rash, gout, asthma, seizure, neck pain, back pain'.split(', ');
const terminology = NAMES.map((name) => ({
  id: name,
  name,
  types: [name.endsWith('pain') ? 'pain' : 'other'],
}));
let model: Model;
test.before(async () => {
  model = await indexTiny({ terminology, minConfidence: 1, annotator: undefined });
});

const textsIn = async (text, options = {}, from = model) =>
  (await from.annotate(text, options)).map((one) => one.text);
const taggerOf = (...entities) => ({
  predict: async (text) => ({
    entities: entities.map(([words, type]) => ({
      start: text.indexOf(words),
      end: text.indexOf(words) + words.length,
      type,
    })),
  }),
});

test('it is the default on an English health terminology, and on no other', async (t) => {
  const named = (...names) =>
    indexTiny({ terminology: names.map((name) => ({ id: name, name })), annotator: undefined });
  await using german = await named('Kopfschmerzen', 'Fieber', 'Husten');
  await using parcels = await named('Late delivery', 'Damaged parcel');
  await using released = await load(fixture('releases', '0.1.0', 'concept'), ONE_CORE);
  const folder = scratchFile('model');
  await model.save(folder);
  await using saved = await load(folder, ONE_CORE);
  t.deepEqual(
    [saved, german, parcels, released].map(({ info }) => info.annotator),
    [true, false, false, false],
  );

  const post = 'I have a fever and my ears keep ringing';
  t.is((await textsIn(post)).length, 2);
  t.deepEqual(await textsIn(post, { minResemblance: 1 }), ['fever']);
  await fails(t, model.annotate(post, { annotator: true, minResemblance: 1 }), 'INVALID_OPTION');
});

const CASES = readFileSync(fixture('annotator', 'cases.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

test('it reads denials, forms, bystanders, dates and normal findings rightly', async (t) => {
  const failed = [];
  for (const { text, expect } of CASES) {
    const { mention, noMention, ...fields } = expect;
    const found = (await model.annotate(text)).findLast((one) => one.text.includes(mention ?? noMention));
    const holds = noMention
      ? !found
      : found && Object.keys(fields).every((key) => found[key] === fields[key]);
    if (!holds) failed.push(text);
  }
  t.deepEqual(failed, []);
});

test('a denial reaches the end of a list of any length', async (t) => {
  const items = Array.from({ length: 150 }, (_, at) => NAMES[at % NAMES.length]);
  for (const text of [
    `Denies ${items.join(', ')}. Has a cough.`,
    `Denies:\n- ${items.join('\n- ')}\n\nHas a cough.`,
  ]) {
    const mentions = await model.annotate(text);
    t.deepEqual(
      mentions.map(({ negated }) => negated),
      [...items.map(() => true), false],
    );
  }
});

const LAYOUTS = {
  wrapping: (text, random) =>
    text.replace(new RegExp(`(.{1,${30 + random.below(50)}})(?: |$)`, 'g'), '$1\r\n'),
  'a line break anywhere': (text, random) => {
    const spaces = [...text.matchAll(/ /g)];
    const at = spaces[random.below(spaces.length)]?.index ?? text.length;
    return `${text.slice(0, at)}\n${text.slice(at + 1)}`;
  },
  markup: (text, random) =>
    `<p>${text.replace(/[\p{L}']+/gu, (word) => random.sample([word, word, word, `**${word}**`, `<b>${word}</b>`], 1)[0])}</p>`,
  apostrophes: (text, random) => text.replace(/(?<=\p{L})'/gu, random.sample(['’', '´', '`', '&#39;'], 1)[0]),
  case: (text, random) => (random.chance(0.5) ? text.toUpperCase() : text.toLowerCase()),
};

test('layout leaves the code and attributes of 99% of mentions as they were', async (t) => {
  const sentences = readFileSync(fixture('posts', 'blind.txt'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.replace(/\[([^|\]]+)[^\]]*\]/g, '$1'));
  const gist = ({ concept, negated, uncertain, historical, subject, role, severity, outcome }) =>
    JSON.stringify([concept?.id, negated, uncertain, historical, subject, role, severity, outcome]);
  const plain = (await model.annotate(sentences)).map((mentions) => mentions.map(gist));
  const total = plain.flat().length;
  t.true(total > 250);
  for (const [name, change] of Object.entries(LAYOUTS)) {
    const random = new Random(1, name);
    const texts = sentences.map((text) => change(text, random));
    let kept = 0;
    for (const [index, mentions] of (await model.annotate(texts)).entries()) {
      t.true(mentions.every(({ text, start, end }) => texts[index].slice(start, end) === text));
      const left = mentions.map(gist);
      kept += plain[index].filter((one) => left.includes(one) && left.splice(left.indexOf(one), 1)).length;
    }
    t.true(kept >= 0.99 * total, `${name}: ${kept} of ${total}`);
  }
});

test('a drug is shown only on request where the model has none, and never with the code of a finding', async (t) => {
  const post = 'Naproxen for gout gave me a rash';
  t.like(await model.annotate(post, { minConfidence: 0 }), [
    { role: 'indication', drugs: [] },
    { role: 'reaction', drugs: [] },
  ]);
  t.like(await model.annotate(post, { kinds: ['drug', 'finding'], minConfidence: 0 }), [
    { text: 'Naproxen', kind: 'drug', status: 'no-match', concept: null, candidates: [] },
    { text: 'gout', drugs: [0] },
    { text: 'rash', drugs: [0] },
  ]);
});

test('a tagger gives the spans and their types, and the annotator the attributes', async (t) => {
  const post = '<b>Simvastatin</b> gave me no rash, only a cough.';
  const tagger = taggerOf(['Simvastatin', 'Drug'], ['rash', 'ADR']);
  for (const annotator of [true, false]) {
    t.like(await model.annotate(post, { tagger, annotator, minConfidence: 0 }), [
      { text: 'Simvastatin', type: 'Drug', kind: 'drug', concept: null },
      { text: 'rash', type: 'ADR', negated: true },
    ]);
  }
  t.deepEqual(await textsIn(post, { tagger, entityTypes: ['ADR'] }), ['rash']);
});

test('a mention outside the scope is dropped, not recoded', async (t) => {
  for (const annotator of [true, false]) {
    t.deepEqual(await textsIn('A fever and back pain', { annotator, types: ['pain'] }), ['back pain']);
    t.deepEqual(await textsIn('A fever and back pain', { annotator, subtree: ['fever'] }), ['fever']);
  }
});

test("the user's cues win", async (t) => {
  const cues = { negated: ['nae'], family: ['abuela'], ignored: ['no end of'] };
  t.like(await model.annotate('Nae headache. Abuela has gout. I get no end of nausea.', { cues }), [
    { negated: true },
    { subject: 'family', relative: 'abuela' },
    { negated: false, subject: 'patient' },
  ]);
});

test('a phrase that is labelled as no concept does not come back through a shorter span', async (t) => {
  await using taught = await model.update({ examples: [{ text: 'usual morning cough', concept: null }] });
  for (const options of [{}, { minResemblance: 1 }]) {
    const post = 'I have my usual morning cough and a fever';
    t.is((await textsIn(post, options)).length, 2);
    t.deepEqual(await textsIn(post, options, taught), ['fever']);
  }
});

test('a serious event is watched without a code, and `watch` replaces the list', async (t) => {
  const post = 'I wanted to kill myself. I also had a rash.';
  t.like(await model.annotate(post), [{ concept: null, watched: true }, { watched: false }]);
  t.like(await model.annotate(post, { watch: ['rash'], topK: 1 }), [{ watched: false }, { watched: true }]);
  await fails(t, model.annotate(post, { watch: ['nothing'] }), 'INVALID_OPTION', /watch.*nothing/);
});

test("explain says that the annotator decided, unless a cue of the user's did", async (t) => {
  const deciders = async (options) =>
    (await model.annotate('Nix fever today.', { explain: true, ...options })).at(-1).decidedBy;
  t.deepEqual(await deciders({}), { span: 'annotator', attributes: 'annotator' });
  const tagger = taggerOf(['fever', 'Symptom']);
  t.deepEqual(await deciders({ tagger }), { span: 'tagger', attributes: 'annotator' });
  t.deepEqual(await deciders({ tagger, cues: { negated: ['nix'] } }), {
    span: 'tagger',
    attributes: 'rules',
    cues: { negated: 'nix' },
  });
});
