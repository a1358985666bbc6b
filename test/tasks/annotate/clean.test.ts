import test from 'ava';
import fc from 'fast-check';
import { CleanText } from '../../../lib/tasks/annotate/clean.js';

test('markup, entities, odd apostrophes and hard wraps come out, and lines that mean something stay', (t) => {
  const cleaned = {
    '**No** <b>rash</b>, _no_ [i]fever[/i]': 'No rash, no fever',
    '<p>No&nbsp;rash</p><p>I don&#39;t cough, don´t sneeze</p>':
      "No\u00a0rash\n\nI don't cough, don't sneeze",
    'Denies:<ul><li>fever</li><li>cough</li></ul>': 'Denies:\n- fever\n- cough',
    'Denies:\r\n  * fever\r\n  • cough\r\n\r\n\r\nPlan': 'Denies:\n- fever\n- cough\n\nPlan',
    'He came in because of chest\npain after lunch.': 'He came in because of chest pain after lunch.',
    'No fever\nHeadache for the last three days': 'No fever\nHeadache for the last three days',
    'BP <normal and HR> 100, 2*3 mg, AT&T; snake_case': 'BP <normal and HR> 100, 2*3 mg, AT&T; snake_case',
  };
  t.deepEqual(
    Object.keys(cleaned).map((text) => new CleanText(text).text),
    Object.values(cleaned),
  );
});

test('every word maps to its place in the original, and back', (t) => {
  const piece = fc.constantFrom(
    'ache',
    'cough',
    ' ',
    '  ',
    '\n',
    '\r\n',
    '**',
    '<b>',
    '</p>',
    '<li>',
    '&amp;',
    '&#39;',
    '🤢',
    '.',
    '\n* ',
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
      const clean = new CleanText(pieces.join(''));
      for (const { 0: word, index } of clean.text.matchAll(/ache|cough/g)) {
        const span = { start: index, end: index + word.length };
        const { start, end } = clean.toOriginal(span);
        t.is(clean.original.slice(start, end), word);
        t.deepEqual(clean.fromOriginal({ start, end }), span);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a long run of spaces, breaks or marks is cleaned in linear time', (t) => {
  // Quadratic work on these would outlast the runner's timeout.
  for (const unit of [' ', '\n', ' \n', '*', '<', '<b ', '&', '> ', '\u00a0'])
    t.true(new CleanText(`a${unit.repeat(1_000_000 / unit.length)}b`).text.endsWith('b'));
});
