import test from 'ava';
import { experiment } from '../lib/experiments/index.js';
import { BertmcnError, train } from '../lib/index.js';
import { bertmcn, fixture, labelled, TINY } from './cli/support.js';
import { scratchFile } from './data/support.js';

const encoder = fixture('encoders/tiny-bert');
const data = labelled(['today']);

/** Each kind of fault: its options, the option at fault, its message, and then the same as a command line. */
const FAULTS = {
  'a value out of range': [
    { batchSize: 0 },
    'batchSize',
    /^train: option 'batchSize': /,
    ['--batch-size', '0'],
    /^error: --batch-size: /m,
  ],
  'options in conflict': [
    { maxErrorRate: 0.1, minConfidence: 0.5 },
    'maxErrorRate',
    /^train: 'maxErrorRate' picks 'minConfidence'/,
    ['--max-error-rate', '0.1', '--min-confidence', '0.5'],
    /^error: --max-error-rate picks --min-confidence/m,
  ],
  'a value beyond the encoder': [
    { freeze: 99 },
    'freeze',
    /^train: option 'freeze': /,
    ['--freeze', '99'],
    /^error: --freeze: /m,
  ],
  'a missing device': [
    { device: 'cuda:99' },
    'device',
    /Or use device 'cpu'\.$/,
    ['--device', 'cuda:99'],
    /Or use --device cpu\.$/m,
  ],
};

for (const [kind, [options, option, message, flags, shown]] of Object.entries(FAULTS)) {
  test(`${kind} is named as an option in code, and as a flag in the CLI`, async (t) => {
    const error = await t.throwsAsync(train({ data, encoder, threads: 1, ...options }), { message });
    t.is(error.option, option);
    t.regex((await bertmcn(['train', data, '-o', scratchFile('model'), ...TINY, ...flags])).stderr, shown);
  });
}

test('an unknown option, and a field inside an option, are at fault too', async (t) => {
  t.is((await t.throwsAsync(train({ data, epoch: 1 }))).option, 'epoch');
  const output = scratchFile('results');
  t.is((await t.throwsAsync(experiment({ output, grid: { epochs: [] } }))).option, 'grid');
});

test('an error that no option caused has none', async (t) => {
  const error = await t.throwsAsync(train({ data: scratchFile('missing.csv'), encoder }), {
    instanceOf: BertmcnError,
  });
  t.false('option' in error);
});

test("the CLI names a command's argument in capitals, and a study file's options as the file does", async (t) => {
  t.regex(
    (await bertmcn(['train', '-o', scratchFile('model')])).stderr,
    /^error: give DATA .* --terminology,/,
  );
  const study = scratchFile('study.json', '{ "title": "Mine", "seeds": [] }');
  const { stderr } = await bertmcn(['experiment', study, '-o', scratchFile('results')]);
  t.true(stderr.startsWith(`error: ${study}: option 'seeds': `), stderr);
});
