// Settles what each of the annotator's readings says of its mention, together with the cue rules.
import type { Attributes, Details, Span } from '../../../data/annotated/types.js';
import type { CueTable } from '../rules/cues.js';
import { isDeniedByForm } from '../rules/forms.js';
import { applyRules, type Verdict } from '../rules/verdicts.js';
import { sentencesOf } from '../sentences.js';
import type { Draft } from '../types.js';
import { labelOf, type Reading } from './read.js';

type Description = Attributes & Details & Pick<Draft, 'seriousness' | 'isRuledOut'>;

/** From this item of a list on, its heading is too far away for the annotator, and an item is like the one before it. */
const LONG_LIST = 8;
/** What may stand between two items: separators, and a few words that were not recognized. */
const BETWEEN_ITEMS = /^[\p{L}' -]{0,30}(?:(?:[,;/\n]|\band\b|\bor\b)[\p{L}' -]{0,40}|\n\d{1,3}[.)] ){1,4}$/u;
const SHARED_BY_LIST = ['negated', 'certainty', 'historical', 'subject', 'role'] as const;
const SURE_DENIAL = 0.9;
const NOT_EXCLUDED = /(not|n't|unable to)( \w+){0,2} (rule|exclude)/i;
const BELIEF_NEEDED = { alone: 0.5, withCue: 0.002 };

function alongLists(text: string, readings: Reading[], cues: CueTable): Reading[] {
  const hasCue = (gap: string) =>
    [...sentencesOf(gap)].some(({ tokens }) => cues.find(tokens, () => true).length > 0);
  const settled: Reading[] = [];
  let place = 0;
  for (const reading of readings) {
    const before = settled.at(-1);
    const gap = before ? text.slice(before.end, reading.start) : '.';
    place =
      gap.length < 200 && !gap.includes('\n\n') && BETWEEN_ITEMS.test(gap) && !hasCue(gap) ? place + 1 : 0;
    const shared = SHARED_BY_LIST.map((attribute) => [
      attribute,
      (before && place >= LONG_LIST ? before : reading).beliefs[attribute],
    ]);
    settled.push({ ...reading, beliefs: { ...reading.beliefs, ...Object.fromEntries(shared) } });
  }
  return settled;
}

/** The annotator's own belief decides, but a plain cue lowers how much of it is needed. */
function attributesOf(text: string, reading: Reading, verdict: Verdict): Attributes {
  const { attributes: ruled, isPlain, hasOwnCue, lastRelative } = verdict;
  if (hasOwnCue) return ruled;
  const { negated, certainty, historical, subject: subjects } = reading.beliefs;
  const holds = (name: keyof typeof isPlain, [against]: number[], isCued = ruled[name] === true) =>
    1 - against > (isCued && isPlain[name] ? BELIEF_NEEDED.withCue : BELIEF_NEEDED.alone);
  // "Cannot rule out" has the words of a denial.
  const isOnlyDoubted =
    ruled.uncertain &&
    !ruled.negated &&
    NOT_EXCLUDED.test(text.slice(Math.max(0, reading.start - 60), reading.end + 40));
  const isCued = ruled.subject !== 'patient';
  const other = isCued && subjects[0] > 0.5 ? ruled.subject : subjects[1] > subjects[2] ? 'family' : 'other';
  const subject = !verdict.isWriters && holds('subject', subjects, isCued) ? other : 'patient';
  const relative = subject === 'family' ? (ruled.relative ?? lastRelative) : undefined;
  return {
    negated: isDeniedByForm(text, reading) ?? (!isOnlyDoubted && holds('negated', negated)),
    uncertain: holds('uncertain', certainty),
    historical: holds('historical', historical),
    subject,
    ...(relative && { relative }),
  };
}

/** In a sentence that has one of the user's own cues, the rules decide. */
export async function describeReadings(
  text: string,
  found: Reading[],
  cues: CueTable,
): Promise<Description[]> {
  const readings = alongLists(text, found, cues);
  const verdicts = await applyRules(text, readings, cues);
  const wordsAt = ({ start, end }: Span) => text.slice(start, end).toLowerCase();
  const drugs = [...readings.keys()].filter((index) => readings[index].type === 'drug');
  // A long text that names one drug is about it throughout.
  const onlyDrug =
    new Set(drugs.map((index) => wordsAt(readings[index]))).size === 1 ? drugs.slice(0, 1) : [];
  return readings.map((reading, index) => {
    const attributes = attributesOf(text, reading, verdicts[index]);
    const isFinding = reading.type === 'finding';
    const isAffirmed = isFinding && !attributes.negated;
    const role = isAffirmed ? labelOf(reading, 'role') : null;
    const [, doubted, supposed] = reading.beliefs.certainty;
    return {
      ...attributes,
      kind: isFinding ? 'finding' : 'drug',
      hypothetical: attributes.uncertain && supposed > doubted,
      role,
      drugs: role === null ? [] : reading.seesDrugs ? reading.drugs : onlyDrug,
      severity: isAffirmed ? labelOf(reading, 'severity') : null,
      outcome: isAffirmed ? labelOf(reading, 'outcome') : null,
      ...(reading.dose && { dose: text.slice(reading.dose.start, reading.dose.end) }),
      seriousness: reading.seriousness,
      isRuledOut:
        attributes.negated &&
        !attributes.uncertain &&
        (verdicts[index].hasOwnCue || reading.beliefs.negated[1] >= SURE_DENIAL),
    };
  });
}
