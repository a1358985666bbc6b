import test from 'ava';
import { asFlags } from '../../lib/cli/terminal/messages.js';
import { Reporter } from '../../lib/cli/terminal/reporter.js';
import { align, excerpt } from '../../lib/cli/terminal/text.js';
import { invalidCall, invalidOption, msg, option, quotedOption, sourceOf } from '../../lib/errors.js';
import type { Progress } from '../../lib/progress.js';
import { Screen } from './support.js';

process.env.TERM = 'xterm';

/** What a screen holds after events that come a second apart. */
function shown(screen: Screen, events: Progress[], quiet = false): string {
  let seconds = 0;
  const reporter = Object.assign(new Reporter(screen, () => 1000 * seconds), { quiet });
  for (const event of events) {
    reporter.show(event);
    seconds++;
  }
  return screen.text;
}

function steps(count: number, total: number, fold?: number): Progress[] {
  const step = { type: 'step', stage: 'train', epoch: 1, epochs: 4, loss: 0.5, learningRate: 0 } as const;
  return Array.from({ length: count }, (_, done) => ({ ...step, fold, done: done + 1, total }));
}

const WARNING: Progress = { type: 'notice', level: 'warning', message: 'Look\x1b out.' };

test('a log gets an occasional plain line with the time left', (t) => {
  t.deepEqual(shown(new Screen(), [...steps(20, 100, 2), ...steps(4, 4000)]).split('\n'), [
    'Out-of-fold run 2: epoch 1/4, step 4/100, loss 0.500, 1m 36s left',
    'Out-of-fold run 2: epoch 1/4, step 19/100, loss 0.500, 1m 21s left',
    'Training: epoch 1/4, step 4/4000, loss 0.500, 1h 06m left',
    '',
  ]);
});

test("a resumed download's time left counts only the new bytes, and a notice clears the bar", (t) => {
  const download = (done: number): Progress => ({ type: 'download', name: 'weights', done, total: 100e6 });
  t.deepEqual(shown(new Screen(true), [download(49e6), download(50e6), WARNING]).split('\r\x1b[K'), [
    '',
    `weights ${'█'.repeat(12)}${'░'.repeat(12)} 50.0/100.0 MB, 50s left`,
    'warning: Look\\u001b out.\n',
  ]);
});

test('a bar never wraps', (t) => {
  for (let columns = 10; columns < 100; columns++) {
    const bar = shown(Object.assign(new Screen(true), { columns }), steps(2, 100, 1)).slice(
      '\r\x1b[K'.length,
    );
    t.true(bar.length > 0 && bar.length < columns, bar);
  }
});

test('quiet leaves only warnings', (t) => {
  const events: Progress[] = [...steps(9, 100), { ...WARNING, level: 'info' }, WARNING];
  t.is(shown(new Screen(), events, true), 'warning: Look\\u001b out.\n');
});

test('columns line up with wide and combining characters', (t) => {
  const rows = [
    ['头痛', '1'],
    ['e\u0301', '22'],
  ];
  t.deepEqual(align(rows, [1]), ['头痛   1', 'e\u0301     22']);
  t.is(excerpt('头痛头痛', 6), '头痛…');
});

test("options in messages become flags, and users' own words do not", (t) => {
  const picks = invalidCall(
    'train',
    msg`${quotedOption('maxErrorRate')} picks ${quotedOption('minConfidence')}.`,
  );
  t.is(asFlags(sourceOf(picks)), '--max-error-rate picks --min-confidence.');
  const types = invalidOption('predict', 'types.0', "expected text, but got 'data'.");
  t.is(asFlags(sourceOf(types)), "--types: expected text, but got 'data'.");
  t.is(asFlags(msg`Lower ${option('learningRate')}, or`), 'Lower --learning-rate, or');
  t.is(asFlags(msg`pass ${option('header', false)}.`), 'pass --no-header.');
  t.is(asFlags(msg`Or use ${option('device', 'cpu')}.`), 'Or use --device cpu.');
  t.is(asFlags(msg`Give ${quotedOption('data')}.`, ['data']), 'Give DATA.');
  t.is(asFlags(quotedOption('dataSets.0.task')), "'dataSets.0.task'");
  for (const message of ["maxTokens.csv has no column 'data'.", "train: option 'seed' (--seed) batchSize."]) {
    t.is(asFlags(message), message);
  }
});
