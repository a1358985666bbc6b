// Scores `annotate` on the model-labelled sentences in test/fixtures/posts. See docs/results/annotation.md.
//   npx tsx scripts/bench/mentions.ts [FILE...] [--errors] [--options JSON]
import { readFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { load, type Mention } from '../../lib/index.js';
import { packagePath } from '../../lib/io/paths.js';

interface Expected {
  start: number;
  end: number;
  name: string;
  flags: string;
}

const FLAGS: Record<string, [string, (mention: Mention) => boolean]> = {
  n: ['Negated', ({ negated }) => negated],
  u: ['Uncertain', ({ uncertain }) => uncertain],
  h: ['Historical', ({ historical }) => historical],
  f: ["A relative's", ({ subject }) => subject === 'family'],
  o: ["Somebody else's", ({ subject }) => subject === 'other'],
};

function parseLine(line: string): { text: string; expected: Expected[] } {
  const expected: Expected[] = [];
  let removed = 0;
  const text = line.replace(/\[([^|\]]+)\|([^|\]]+)\|?(\w*)\]/g, (all, quote, name, flags, place) => {
    expected.push({ start: place - removed, end: place - removed + quote.length, name, flags });
    removed += all.length - quote.length;
    return quote;
  });
  return { text, expected };
}

/** One to one, by overlap. Those with the same concept are paired first. */
function pair(expected: Expected[], found: Mention[]): [Expected, Mention][] {
  const pairs = new Map<Expected, Mention>();
  for (const needsConcept of [true, false]) {
    for (const wanted of expected.filter((one) => !pairs.has(one))) {
      const match = found.find(
        (mention) =>
          ![...pairs.values()].includes(mention) &&
          (mention.parts ?? [[mention.start, mention.end]]).some(
            ([start, end]) => start < wanted.end && wanted.start < end,
          ) &&
          (!needsConcept || mention.concept?.name === wanted.name),
      );
      if (match) pairs.set(wanted, match);
    }
  }
  return [...pairs];
}

function row(name: string, right: number, given: number, expected: number): void {
  const percent = (part: number, whole: number) => (whole > 0 ? ((100 * part) / whole).toFixed(1) : '-');
  console.log(
    `| ${[name, expected, percent(right, given), percent(right, expected), percent(2 * right, given + expected)].join(' | ')} |`,
  );
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { errors: { type: 'boolean' }, options: { type: 'string', default: '{}' } },
});
await using model = await load('starter', { threads: 1 });
for (const file of positionals.length > 0 ? positionals : ['blind.txt', 'errands.txt']) {
  const rows = (await readFile(packagePath('test', 'fixtures', 'posts', file), 'utf8'))
    .trim()
    .split('\n')
    .map(parseLine);
  const found = await model.annotate(
    rows.map(({ text }) => text),
    JSON.parse(values.options),
  );
  const pairs = rows.flatMap(({ expected }, index) => pair(expected, found[index]));
  const [wanted, given] = [rows.flatMap(({ expected }) => expected), found.flat()];
  const empty = found.filter((_, index) => rows[index].expected.length === 0);
  console.log(
    `\n${file}: ${empty.filter((mentions) => mentions.some(({ concept }) => concept)).length} of ${empty.length} texts with no mention get a coded one.`,
  );
  if (wanted.length > 0) {
    console.log('| Measure | Expected | Precision | Recall | F1 |');
    row('Mentions', pairs.length, given.length, wanted.length);
    const coded = pairs.filter(([{ name }, { concept }]) => concept?.name === name);
    row(
      'Mentions with the right code',
      coded.length,
      given.filter(({ concept }) => concept).length,
      wanted.length,
    );
    for (const [flag, [name, has]] of Object.entries(FLAGS)) {
      const [marked, due] = [
        pairs.filter(([, mention]) => has(mention)),
        pairs.filter(([{ flags }]) => flags.includes(flag)),
      ];
      row(name, marked.filter((one) => due.includes(one)).length, marked.length, due.length);
    }
  }
  for (const [index, { text, expected }] of values.errors ? rows.entries() : []) {
    const flagsOf = (mention: Mention) =>
      Object.keys(FLAGS)
        .filter((flag) => FLAGS[flag][1](mention))
        .join('');
    const matched = new Map(pair(expected, found[index]).map(([wanted, mention]) => [mention, wanted]));
    const faults = [
      ...expected
        .filter((one) => ![...matched.values()].includes(one))
        .map(({ start, end }) => `missed [${text.slice(start, end)}]`),
      ...found[index].flatMap((mention) => {
        const due = matched.get(mention) && [...(matched.get(mention)?.flags ?? '')].sort().join('');
        const given = [...flagsOf(mention)].sort().join('');
        return due === given
          ? []
          : `[${mention.expanded ?? mention.text}|${given}] ${due === undefined ? 'is none' : `is |${due}`}`;
      }),
    ];
    if (faults.length > 0) console.log(`${text}  =>  ${faults.join('; ')}`);
  }
}
