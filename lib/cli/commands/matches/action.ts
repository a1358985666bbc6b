import { listMatches } from '../../../index.js';
import type { Context } from '../../context.js';
import { usageError } from '../../flags/values.js';
import { type TerminologyFlags, takeTerminology } from '../../shared/terminology.js';
import { align, grouped, printable } from '../../terminal/text.js';

export async function action(context: Context, flags: TerminologyFlags & { json?: boolean }) {
  const terminology = await takeTerminology(context, flags)[0]();
  if (!terminology) throw usageError('Give --terminology, the concepts to match.');
  const matches = await listMatches(terminology, context.progress);
  const rows = matches.map(({ id, name, match, by, synonyms, phrases }) =>
    [id, name, match.id ?? '-', match.name, by, String(synonyms.length + phrases.length)].map(printable),
  );
  const table = () => align([['Id', 'Name', 'Our id', 'Our name', 'By', 'Texts'], ...rows], [5]);
  await context.print(flags.json ? matches.map((match) => JSON.stringify(match)) : table());
  const count = `${grouped(matches.length)} of ${grouped(terminology.concepts.length)} concepts match.`;
  context.reporter.notice('info', `${count} Give the ids of any wrong matches to train, as --lend-except.`);
}
