import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { load, loadTorchScript } from '../../lib/index.js';
import { loadAddon } from '../../lib/model/addon.js';
import { matchKey } from '../../lib/tokenizer/keys.js';
import { fails, fixture, ONE_CORE, TINY_BERT } from '../tasks/support.js';
import { PRECISIONS, saveEachKind } from './support.js';

const USUAL = ['so tired all day', 'Rash', 'i have sharp chest pain and no headache'];
const SPECIAL = ['[SEP]', '[CLS]', '[MASK]', '[PAD]', '[UNK]', '<s>', '</s>', '<pad>', '<mask>'];
const ODD = [
  ...['', '\0', 'ra\0sh', '\ud800', 'rash\udc00', '\ufffd\ufeff', '__proto__'],
  ...['[SEP]', '</s>', `rash ${SPECIAL.join(' tired')}`],
  'a'.repeat(3000),
  `rash${'\u0301\u0316'.repeat(1000)} tired`,
];

type Verb = (text: string) => Promise<unknown>;

/** Equal, but for the rounding that a batch's size may change. */
function isClose(a: unknown, b: unknown): boolean {
  if (typeof a === 'number' && typeof b === 'number') return Math.abs(a - b) < 1e-4;
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return a === b;
  return (
    String(Object.keys(a)) === String(Object.keys(b)) &&
    Object.keys(a).every((key) => isClose(a[key], b[key]))
  );
}

/** `fresh` has no cache, and is asked for one text at a time. */
async function compare(t, name: string, fresh: Verb, shared: Verb) {
  const texts = ODD.flatMap((odd, index) => [odd, USUAL[index % USUAL.length]]);
  const alone = [];
  for (const text of texts) alone.push(await fresh(text));
  for (const round of ['first', 'again']) {
    const [wrong, ...together] = [null, ...texts].map(shared);
    await fails(t, wrong, 'INVALID_OPTION');
    for (const [index, answer] of (await Promise.all(together)).entries())
      t.true(
        isClose(answer, alone[index]),
        `${name}, ${round}: ${JSON.stringify(texts[index].slice(0, 30))}`,
      );
  }
}

// BERT's tokenizer runs in TypeScript, and RoBERTa's in Rust.
const families = [];
for (const family of ['bert', 'roberta']) {
  const encoder = fixture('encoders', `tiny-${family}`);
  families.push({ family, encoder, ...(await saveEachKind(encoder)) });
}

for (const { family, encoder, concepts, tags, pairs } of families) {
  for (const precision of PRECISIONS) {
    test.serial(
      `${family} in ${precision}: odd text changes no other caller's answer, nor its own`,
      async (t) => {
        const options = { ...ONE_CORE, precision };
        await using fresh = await load(concepts, { ...options, cache: 0 });
        await using cached = await load(concepts, options);
        await using tagger = await load(tags, { ...options, task: 'tag' });
        await using classifier = await load(pairs, { ...options, task: 'pairs' });
        for (const verb of ['predict', 'embed', 'annotate'])
          await compare(
            t,
            verb,
            (text) => fresh[verb](text),
            (text) => cached[verb](text),
          );
        const tag: Verb = (text) => tagger.predict(text);
        await compare(t, 'tag', tag, tag);
        const pair: Verb = (text) => classifier.predict({ first: text, second: text });
        await compare(t, 'pairs', pair, pair);
        t.true((await classifier.predict({ first: 'a', second: 'a '.repeat(100) })).truncated);
      },
    );
  }

  test.serial(`${family}: a typed special token reaches the encoder as text`, async (t) => {
    const addon = await loadAddon();
    await using model = await load(concepts, ONE_CORE);
    await using tagger = await load(tags, { ...ONE_CORE, task: 'tag' });
    await using classifier = await load(pairs, { ...ONE_CORE, task: 'pairs' });
    /** The padding, framing and mask tokens of each sequence that the addon gets. */
    async function specialsIn(work: () => Promise<unknown>): Promise<Set<string>> {
      const seen = new Set<string>();
      const { predict } = addon;
      addon.predict = (network, tokens, ...rest) => {
        let end = 0;
        for (const length of tokens.lengths) {
          end += length;
          seen.add(String(tokens.ids.slice(end - length, end).filter((id) => specialIds.has(id))));
        }
        return predict(network, tokens, ...rest);
      };
      await work().finally(() => Object.assign(addon, { predict }));
      return seen;
    }
    const { added_tokens } = JSON.parse(readFileSync(join(encoder, 'tokenizer.json'), 'utf8'));
    const specialIds = new Set(
      added_tokens.filter(({ content }) => !/unk/i.test(content)).map(({ id }) => id),
    );
    const verbs: Verb[] = [
      (text) => model.predict(text),
      (text) => model.embed(text),
      (text) => model.annotate(`dizzy ${text}`),
      (text) => tagger.predict(text),
      (text) => classifier.predict({ first: text, second: text }),
    ];
    for (const verb of verbs) {
      const plain = await specialsIn(() => verb('sore knee'));
      t.is(plain.size, 1);
      t.deepEqual(
        await specialsIn(() => Promise.all(SPECIAL.map((token) => verb(`${token} sore${token}`)))),
        plain,
      );
    }
  });
}

for (const file of ['scripted-tensor.pt', 'traced-dict.pt']) {
  test.serial(`${file}: odd text changes no other caller's answer, and [SEP] is read as text`, async (t) => {
    const options = { tokenizer: TINY_BERT, labels: [...'abcde'], ...ONE_CORE };
    await using model = await loadTorchScript(fixture('torchscript', file), options);
    const predict: Verb = (text) => model.predict(text);
    await compare(t, file, predict, predict);
    const [typed, spaced] = await model.predict(['rash [SEP] [PAD]', 'rash [ sep ] [ pad ]']);
    t.true(isClose(typed.candidates, spaced.candidates));
  });
}

test('a run of marks is normalized thirty at a time, which keeps the work in proportion', (t) => {
  const [above, below] = ['\u0305', '\u0316'];
  const sorted = below.repeat(15) + above.repeat(15);
  t.is(matchKey(`x${(above + below).repeat(15)}`), `x${sorted}`);
  t.is(matchKey(`x${(above + below).repeat(30)}`), `x${sorted}\u034f${sorted}`);
});
