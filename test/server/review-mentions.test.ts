import test from 'ava';
import { started } from './support.js';

const text = 'Aspirin at noon, then a rash';
const rash = { start: 24, end: 28 };

test("a file's mentions get candidates and keep their codes, and a faulty one is named with its post", async (t) => {
  const { call } = await started(t);
  const read = (mentions: unknown) =>
    call('/review/mentions', {
      name: 'a.jsonl',
      posts: [
        { text, mentions: '[]' },
        { text, mentions: JSON.stringify(mentions) },
      ],
    });
  const { json } = await read([
    { start: 11, end: 15, type: 'Time' },
    { start: 0, end: 7, type: 'Drug' },
    { ...rash, concept: 'S4', drugs: [1], reviewer: 'R 1' },
  ]);
  t.like(json.mentions[1], [
    { text: 'Aspirin', kind: 'drug', imported: undefined },
    {
      concept: { id: 'S5' },
      drugs: [0],
      imported: { reviewer: 'R 1', concepts: [{ id: 'S4', name: 'S4' }] },
    },
  ]);
  t.regex(json.notices[0], /^a\.jsonl:2: mentions that are neither/);
  for (const [mentions, cause] of [
    [[{ start: 24, end: 99 }], /^a\.jsonl:2: the mention at 24 to 99 does not fit/],
    [[{ ...rash, severity: 'awful' }], /^a\.jsonl:2: mentions\[0\]\.severity/],
    [null, /^a\.jsonl:2: the post has no list of mentions/],
  ] as const) {
    const { status, json } = await read(mentions);
    t.is(status, 400);
    t.regex(json.error.message, cause);
  }
});
