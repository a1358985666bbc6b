// `npm start`: sets up a clone, then maps a few phrases and a post, or the arguments, with the medical model.
import { fileURLToPath } from 'node:url';
import { bootstrap } from './bootstrap.js';

const PHRASES = [
  'head spinning a little',
  "can't sleep",
  'my tummy really hurts',
  'blood sugar went up',
  'Lipitor 20mg',
  'headache and nausea',
  'blood pressure is fine',
];
const POST = "No headache, but my mum gets migraines and I couldn't sleep";
const ADVICE = `
The medical model codes text for review and research, and is no basis for clinical decisions.
Try your own phrases:  npm start -- "ears keep ringing" "no energy at all"
Try a whole post:      npx bertmcn annotate medical "I feel sick but have no fever"
See all the commands:  npx bertmcn --help`;

bootstrap();

const given = process.argv.slice(2);
const cli = new URL('../dist/cli/main.js', import.meta.url);
process.argv.splice(
  1,
  Infinity,
  fileURLToPath(cli),
  'predict',
  'medical',
  ...(given.length > 0 ? given : PHRASES),
);
await import(cli.href);
if (given.length === 0 && !process.exitCode) {
  const { run } = await import(new URL('run.js', cli).href);
  console.log();
  process.exitCode = await run(['annotate', 'medical', POST], process);
  console.error(ADVICE);
}
