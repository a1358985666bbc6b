// Scoring and calibrating on annotated posts. The tiny encoder's weights are random, so the model finds names alone.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { type AnnotatedPost, type FoundMention, load, type Model } from '../../lib/index.js';
import { scorePosts } from '../../lib/tasks/annotate/evaluate.js';
import { calibratePosts } from '../../lib/tasks/normalize/posts/calibrate.js';
import { withholdDoubtful } from '../../lib/tasks/normalize/posts/calibration.js';
import { bertmcn, results } from '../cli/support.js';
import { scratchFile, scratchFolder } from '../data/support.js';
import { fails, indexTiny, ONE_CORE, VALIDATION } from './support.js';

const FOLDER = scratchFile('model');
const NAMES_ONLY = { minResemblance: 1 };
let model: Model;
test.before(async () => {
  model = await indexTiny({ output: FOLDER });
});

const at = (text: string, words: string) => ({
  start: text.indexOf(words),
  end: text.indexOf(words) + words.length,
});

function foundAt(text: string, words: string, id: string | null, others = {}): FoundMention {
  const concept = id === null ? null : { id, name: id };
  const code = {
    concept,
    status: concept ? 'predicted' : 'unsure',
    candidates: concept ? [{ concept }] : [],
  };
  const plain = { kind: 'finding', negated: false, role: null, drugs: [], confidence: 1, spanConfidence: 1 };
  return { ...at(text, words), ...code, ...plain, ...others } as FoundMention;
}

const score = (text: string, mentions, found: FoundMention[]) =>
  scorePosts([{ text, mentions, source: 'a.ann', line: 1 }], [found], model);
const figures = ({ precision, recall, support }) => [precision, recall, support];
const brief = ({ misses }) => misses.map(({ text, expected, got }) => [text, expected, got]);

test('spans are paired one to one, the closest first, and only the kinds that are marked are scored', async (t) => {
  const text = 'bad headache and nausea, neck and back pain, a rash, on Zocor at work';
  const neckPain = {
    ...at(text, 'neck and back pain'),
    parts: [
      [25, 29],
      [39, 43],
    ],
  };
  const expected = [at(text, 'bad headache and nausea'), neckPain, at(text, 'back pain'), at(text, 'rash')];
  const { spans, ...rest } = await score(text, expected, [
    ...['bad headache', 'nausea', 'back pain', 'work'].map((words) => foundAt(text, words, null)),
    foundAt(text, 'neck', null, neckPain),
    foundAt(text, 'Zocor', null, { kind: 'drug' }),
  ]);
  t.deepEqual(Object.keys(spans), ['finding']);
  t.deepEqual(figures(spans.finding.overlap), [3 / 5, 3 / 4, 4]);
  t.deepEqual(figures(spans.finding.exact), [2 / 5, 2 / 4, 4]);
  t.deepEqual(brief(spans.finding.exact)[0], [
    'bad headache and nausea',
    'bad headache and nausea',
    'bad headache',
  ]);
  t.deepEqual(spans.finding.overlap.misses, [
    { source: 'a.ann', line: 1, ...at(text, 'rash'), text: 'rash', expected: 'rash', got: null },
    { source: 'a.ann', line: 1, ...at(text, 'nausea'), text: 'nausea', expected: null, got: 'nausea' },
    { source: 'a.ann', line: 1, ...at(text, 'work'), text: 'work', expected: null, got: 'work' },
  ]);
  t.deepEqual(rest, { posts: 1, attributes: {}, unknownConcepts: [] });
});

test('codes are scored on the pairs, and answers on all that was found', async (t) => {
  const text = 'aching and queasy, dizzy, itch, blah, gout, tired, work';
  const labels = {
    'aching and queasy': ['S0', 'MINE:S4'],
    dizzy: 'S3',
    itch: 'S5',
    blah: null,
    gout: 'X9',
    tired: undefined,
  };
  const { codes, answers, unknownConcepts } = await score(
    text,
    Object.entries(labels).map(([words, concept]) => ({ ...at(text, words), concept })),
    [
      foundAt(text, 'aching and', 'S0'),
      foundAt(text, 'queasy', 'S4'),
      foundAt(text, 'dizzy', null, { candidates: [{ concept: { id: 'S3' } }] }),
      foundAt(text, 'itch', 'S6'),
      foundAt(text, 'blah', null),
      foundAt(text, 'gout', 'S0'),
      foundAt(text, 'tired', 'S6'),
      foundAt(text, 'work', 'S6'),
    ],
  );
  t.like(codes, { mentions: 5, accuracy: 3 / 5, coverage: 3 / 5, errorRate: 2 / 3 });
  t.like(answers, { mentions: 7, coverage: 5 / 7, errorRate: 3 / 5 });
  t.deepEqual(brief(answers), [...brief(codes), ['work', null, 'S6']]);
  t.deepEqual(brief(codes), [
    ['itch', 'S5', 'S6'],
    ['gout', 'X9', 'S0'],
  ]);
  t.deepEqual(unknownConcepts, ['X9']);
});

test('attributes are scored where they are labelled, and a link may go to either mention of a drug', async (t) => {
  const text = 'Zocor 20 mg daily, aspirin 110 mg: rash, gout, no cough, itch. ZOCOR';
  const drug = (words, dose) => ({ ...at(text, words), kind: 'drug', dose });
  const { attributes, drugLinks } = await score(
    text,
    [
      drug('Zocor', '20mg'),
      drug('aspirin', '110 mg'),
      { ...at(text, 'rash'), role: 'reaction', drugs: [0], negated: false },
      { ...at(text, 'gout'), role: 'indication', drugs: [1] },
      { ...at(text, 'cough'), role: null, drugs: [], negated: true },
      { ...at(text, 'itch'), role: 'reaction', drugs: [0] },
    ],
    [
      foundAt(text, 'Zocor', null, drug('Zocor', '20 mg daily')),
      foundAt(text, 'aspirin', null, drug('aspirin', '10 mg')),
      foundAt(text, 'ZOCOR', null, { kind: 'drug' }),
      foundAt(text, 'rash', null, { role: 'reaction', drugs: [0, 2], negated: true }),
      foundAt(text, 'gout', null, { role: 'reaction', drugs: [0], negated: true }),
      foundAt(text, 'cough', null, { negated: true }),
    ],
  );
  t.deepEqual(Object.keys(attributes), ['negated', 'role', 'dose']);
  t.deepEqual(figures(attributes.negated), [1 / 2, 1, 1]);
  t.deepEqual(brief(attributes.role), [['gout', 'indication', 'reaction']]);
  t.deepEqual(brief(attributes.dose), [['aspirin', '110 mg', '10 mg']]);
  t.deepEqual(figures(drugLinks), [1 / 2, 1 / 3, 3]);
  t.deepEqual(brief(drugLinks), [
    ['gout', 'aspirin', null],
    ['gout', null, 'Zocor'],
    ['itch', 'Zocor', null],
  ]);
});

const TEXT = 'No headache, but a rash and the shakes';
const BRAT = scratchFolder({
  'a.txt': TEXT,
  'a.ann':
    'T1\tADR 3 11\theadache\nT2\tADR 19 23\trash\nT3\tWobble 32 38\tshakes\nA1\tNegated T1\nN1\tReference T1 Mine:S1\nN2\tReference T2 Mine:S6\n',
});

test('evaluate tells posts from phrases, in a folder or a generator, and dispose waits for it', async (t) => {
  const own = await load(FOLDER, ONE_CORE);
  const posts = [{ text: TEXT, mentions: [{ ...at(TEXT, 'rash'), concept: 'S5' }] }];
  const calls = Promise.all([
    own.evaluate(BRAT, NAMES_ONLY as never),
    own.evaluate(posts.values(), NAMES_ONLY),
    own.evaluate([{ text: 'Rash', concept: 'S5' }].values()),
  ]);
  await own.dispose();
  const [folder, generator, phrases] = await calls;
  t.like(folder, {
    spans: { finding: { exact: { f1: 1 } } },
    codes: { accuracy: 0.5 },
    attributes: { negated: { f1: 1 } },
  });
  t.like(generator, { posts: 1, codes: { errorRate: 0 }, answers: { errorRate: 0.5 } });
  t.like(phrases, { examples: 1, accuracy: 1 });
  await fails(t, model.evaluate(BRAT, { task: 'annotate', sheet: 1 } as never), 'INVALID_OPTION', /'sheet'/);
});

test('the command prints the scores and the misses', async (t) => {
  const words = ['evaluate', FOLDER, BRAT, '--min-resemblance', '1', '--threads', '1'];
  const text = await results(...words, '--mention-types', 'Wobble=finding');
  t.regex(text, /Findings, by overlap +100\.0% +66\.7% +80\.0% +3\n/);
  t.regex(text, /missed \(1\):\n {2}a\.ann:1 +shakes\n/);
  t.regex(text, /a\.ann:1 +rash +expected Fatigue +got Rash\n/);
  const { stdout, stderr } = await bertmcn([...words, '--json']);
  t.is(JSON.parse(stdout).spans.finding.exact.f1, 1);
  t.regex(stderr, /ignored Wobble \(1\).*--mention-types/);
  t.regex((await bertmcn([...words, '--report', 'a.html'])).stderr, /--report is not for annotated posts/);
});

test('the threshold keeps out wrong codes and words that are no mention, by the product of the confidences', async (t) => {
  const text = 'rash itch work';
  const mentions = [
    { ...at(text, 'rash'), concept: 'S5' },
    { ...at(text, 'itch'), concept: 'S5' },
  ];
  const found = [
    foundAt(text, 'rash', 'S5', { confidence: 0.98, spanConfidence: 0.99 }),
    foundAt(text, 'itch', 'S6', { confidence: 0.6 }),
    foundAt(text, 'work', 'S6', {
      spanConfidence: 0.7,
      preferredTerm: { concept: { id: 'P' }, confidence: 1 },
    }),
  ];
  const state = { catalog: model, precision: 'fp32' } as never;
  const annotate = async (texts: string[]) => texts.map(() => found);
  const calibration = await calibratePosts(state, annotate, Array(50).fill({ text, mentions }), {
    maxErrorRate: 0.05,
  });
  t.like(calibration, { minScore: 0.98 * 0.99, mentions: 150, coverage: 1 / 3, errorRate: 0 });
  const [kept, ...withheld] = withholdDoubtful(found, calibration);
  t.is(kept, found[0]);
  for (const mention of withheld) t.like(mention, { status: 'unsure', concept: null });
  t.is(withheld[1].preferredTerm.concept, null);
});

const rashes = (count: number, concept: string): AnnotatedPost[] =>
  Array(count).fill({ text: 'a rash', mentions: [{ start: 2, end: 6, concept }] });

test('a bound that cannot be shown leaves every mention unsure, unless the call sets minConfidence', async (t) => {
  const notices = [];
  const onProgress = (event) => event.level === 'warning' && notices.push(event.message);
  await using strict = await model.calibrate(rashes(30, 'S6'), {
    maxErrorRate: 0.1,
    ...NAMES_ONLY,
    onProgress,
  });
  t.regex(notices.join(), /Every mention will be 'unsure'/);
  t.like(await strict.annotate('a rash', NAMES_ONLY), [{ status: 'unsure', concept: null, confidence: 1 }]);
  t.like(await strict.annotate('a rash', { ...NAMES_ONLY, minConfidence: 0.5 }), [{ status: 'exact' }]);
  t.is((await strict.predict('rash')).status, 'exact');
  t.is((await strict.evaluate(rashes(1, 'S5'), NAMES_ONLY)).answers.coverage, 0);
  await using again = await strict.calibrate(rashes(30, 'S5'), NAMES_ONLY);
  t.like(again.info.postCalibration, { maxErrorRate: 0.1, minScore: 1, coverage: 1 });
  await fails(t, model.calibrate(rashes(30, 'S5')), 'INVALID_OPTION', /need maxErrorRate/);
  await fails(
    t,
    strict.calibrate(rashes(21, 'S5')),
    'BAD_DATA',
    /21 mentions with a code are too few.*at least 22/,
  );
});

test('the calibration is saved in format 2, is part of the id, and goes stale when the model changes', async (t) => {
  const output = scratchFile('calibrated');
  const data = scratchFile(
    'posts.jsonl',
    rashes(30, 'S5')
      .map((post) => JSON.stringify(post))
      .join('\n'),
  );
  const flags = ['--max-error-rate', '0.1', '--min-resemblance', '1', '--threads', '1', '--output', output];
  t.regex(await results('calibrate', FOLDER, data, ...flags), /Posts +calibrated on 30, for at most 10\.0%/);
  const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, 'bertmcn.json'), 'utf8'));
  t.deepEqual([manifestOf(FOLDER).formatVersion, manifestOf(output).formatVersion], [1, 2]);
  t.false('postCalibration' in manifestOf(FOLDER) || 'postCalibration' in model.info);
  await using saved = await load(output, ONE_CORE);
  t.like(saved.info.postCalibration, { posts: 30, errorRate: 0, stale: false });
  t.not(saved.info.modelId, model.info.modelId);
  await using updated = await saved.update({ add: [{ id: 'S9', name: 'Gout' }] });
  t.true(updated.report.staleCalibration);
  await using refitted = await saved.calibrate(VALIDATION.slice(0, 30));
  await using int8 = await load(output, { ...ONE_CORE, precision: 'int8' });
  for (const { info } of [updated, refitted, int8]) t.true(info.postCalibration.stale);
});
