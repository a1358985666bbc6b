// A form answers each item after naming it, as in "Rash: no  Itching: yes" or "cough (-)". That leaves nothing to judge.
import type { Span } from '../../../data/annotated/types.js';

const ANSWER = '(?:(no|n|neg(?:ative)?|false|absent|denied|none|nil)|yes|y|pos(?:itive)?|true|present)';
/** The answer ends its field, so "cough: no better" has none. */
const AFTER_COLON = new RegExp(
  String.raw`^ ?[:?=] ?${ANSWER}(?= *(?:$|[\n.,;|]|(?:[\p{L}/]+ ){0,2}[\p{L}/]+[:?=]))`,
  'iu',
);
const IN_BRACKETS = new RegExp(String.raw`^ ?[([](?:${ANSWER}|([-−–])(?:ve)?|\+(?:ve)?)[)\]]`, 'iu');
/** In "(-) rash (+) pain" each sign comes before its item. */
const SIGN_FIRST = /(?:^|[\n:.,;]) ?[([][-−–+][)\]] ?[^\n.,;]*$/;
const REACH = 80;

/** Whether the answer that follows a mention denies it, or `undefined` if none follows. */
export function isDeniedByForm(text: string, { start, end }: Span): boolean | undefined {
  const after = text.slice(end, end + REACH);
  const isSignFirst = SIGN_FIRST.test(text.slice(Math.max(0, start - REACH), start));
  const answer = AFTER_COLON.exec(after) ?? (isSignFirst ? null : IN_BRACKETS.exec(after));
  return answer ? Boolean(answer[1] ?? answer[2]) : undefined;
}
