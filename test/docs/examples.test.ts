// Runs each page's examples in their order, on the built package. It takes minutes: `npm run test:docs`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Semaphore } from 'async-mutex';
import test, { type ExecutionContext } from 'ava';
import { packagePath } from '../../lib/io/paths.js';
import { scratchFolder } from '../data/support.js';
import { startRedis, until } from '../queue/support.js';
import { type Example, isRun, NOT_RUN, PAGES } from './blocks.js';
import { sampleEnvironment, sampleFolder } from './samples.js';

const WANTED = Boolean(process.env.BERTMCN_TEST_DOCS);
const run = WANTED ? test : test.skip;
/** Most of a page's time is the start of its commands, on one core. */
const turns = new Semaphore(2);
const ALL = [...PAGES.values()].flat();

let samples: string;
let environment: NodeJS.ProcessEnv;

/** A reader's terminal, in a copy of the samples. The docs' addresses lead to the test's own servers. */
function terminal(t: ExecutionContext, cwd: string) {
  const env = { ...environment };
  const addresses = { 'localhost:8080': '', 'redis://localhost:6379': '' };

  function start(command: string) {
    const child = spawn('bash', ['-o', 'pipefail', '-c', command], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const started = { child, output: '', ended: once(child, 'close'), hasEnded: false };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (started.output += text));
    started.ended.then(() => (started.hasEnded = true));
    return started;
  }

  async function finish(command: string, shown = command): Promise<void> {
    const started = start(command);
    t.deepEqual(await started.ended, [0, null], `${shown}\n${started.output}`);
  }

  async function keepRunning(command: string, ready: RegExp): Promise<string> {
    const started = start(`exec ${command}`);
    t.teardown(() => started.child.kill() && started.ended);
    await until(() => started.hasEnded || ready.test(started.output));
    t.false(started.hasEnded, `${command}\n${started.output}`);
    return ready.exec(started.output)[0];
  }

  return async function enter({ language, code, file }: Example): Promise<void> {
    if (file) return writeFileSync(join(cwd, file), code);
    if (code.includes('redis://')) addresses['redis://localhost:6379'] ||= (await startRedis(t)).url;
    let text = code.replace(/^npx /, '').replace(/^curl /, "curl --fail-with-body --noproxy '*' ");
    for (const [address, own] of Object.entries(addresses)) text = text.replaceAll(address, own);
    const [, name, value] = /^export (\w+)=(.*)/.exec(text) ?? [];
    if (language === 'ts') {
      writeFileSync(join(cwd, 'example.ts'), text);
      await finish(`node --import '${import.meta.resolve('tsx')}' example.ts`, code);
    } else if (name) env[name] = value;
    else if (text.startsWith('bertmcn worker')) await keepRunning(text, /Worker \S+ takes/);
    else if (text.startsWith('bertmcn serve'))
      addresses['localhost:8080'] = await keepRunning(`${text} --port 0`, /127\.0\.0\.1:\d+(?=\D)/);
    else await finish(text);
  };
}

const shell = (code: string) => ({ language: 'sh', code });

test.before(async (t) => {
  if (!WANTED) return;
  samples = await sampleFolder();
  const bin = scratchFolder({});
  symlinkSync(join(samples, 'node_modules/bertmcn/scripts/bertmcn.js'), join(bin, 'bertmcn'));
  environment = { ...process.env, ...(await sampleEnvironment(samples)), PATH: `${bin}:${process.env.PATH}` };
  const enter = terminal(t, samples);
  await enter(
    shell('bertmcn train train.csv --terminology hp.obo --encoder minilm --no-lend --output my-model'),
  );
  // A saved model in the working folder wins over the ready one of that name, whose index takes minutes to build.
  cpSync(join(samples, 'my-model'), join(samples, 'medical'), { recursive: true });
  await enter(shell('bertmcn train train.conll --task tag --output my-tagger'));
  for (const name of ['coded.csv', 'coded.xlsx'])
    await enter(shell(`bertmcn predict my-model --input reports.csv --output ${name}`));
});

test('each reason for leaving a command out still has one', (t) => {
  const unused = Object.entries(NOT_RUN).filter(([, pattern]) => !ALL.some(({ code }) => pattern.test(code)));
  t.deepEqual(unused, []);
});

run('the TypeScript examples compile in strict mode', async (t) => {
  const sources = ALL.filter(({ language }) => language === 'ts').map(({ code }, at) => [`${at}.mts`, code]);
  const folder = scratchFolder(Object.fromEntries(sources));
  symlinkSync(join(samples, 'node_modules'), join(folder, 'node_modules'));
  const flags = '--noEmit --strict --target es2022 --module node16 --types node';
  await terminal(t, folder)(shell(`node '${packagePath('node_modules/typescript/bin/tsc')}' ${flags} *.mts`));
});

for (const [page, examples] of PAGES) {
  if (!examples.some(isRun)) continue;
  run(`the examples of ${page} run`, async (t) => {
    await turns.runExclusive(async () => {
      const folder = scratchFolder({});
      cpSync(samples, folder, { recursive: true });
      const enter = terminal(t, folder);
      for (const example of examples.filter(isRun)) await enter(example);
    });
  });
}
