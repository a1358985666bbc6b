// A summary in words, for the page and the terminal.
import { points, signedPoints } from '../report/document.js';
import type { Measure, Quality, Reason, Summary, SummaryRow } from './types.js';

const REASONS: Record<Reason, string> = {
  negated: 'Denied',
  hypothetical: 'Hypothetical',
  others: "Somebody else's",
  uncertain: 'Uncertain',
  historical: 'Past',
  unread: 'Not English, and so unread',
  drug: 'A drug, not a finding',
  finding: 'A finding, not a drug',
  notReaction: 'Not said to be a reaction',
  noDrug: 'Tied to no drug',
  unsure: 'Unsure of the code',
  noConcept: 'No concept',
};

export const MEASURES: Record<Measure, string> = { unsure: 'Unsure', empty: 'Empty', unread: 'Not English' };

export const count = (number: number) => number.toLocaleString('en');

export function countedSentence({ counted, mentions, posts }: Summary): string {
  return `Counted ${count(counted.mentions)} of ${count(mentions)} mentions, in ${count(counted.posts)} of ${count(posts)} posts.`;
}

/** A row's values for people, one for each of `by`: a code's name, or else its id. */
export function labelsOf({ by, columns }: Summary, { group }: Pick<SummaryRow, 'group'>): string[] {
  const rest = [...columns];
  return by.map((name) => {
    const isCode = rest[0].startsWith(`${name}_id`);
    const cells = rest.splice(0, isCode ? 2 : 1).map((column) => group[column]);
    return cells.findLast(Boolean) ?? '(none)';
  });
}

/** The measures worth showing: hardly any data has posts in another language. */
export function shownQuality({ quality }: Summary): Quality[] {
  return quality.filter(
    ({ measure, posts, baseline }) => measure !== 'unread' || posts + (baseline?.posts ?? 0) > 0,
  );
}

/** A header and a row for each measure. The last column is words, where there is a baseline. */
export function qualityRows(summary: Summary): string[][] {
  const shown = shownQuality(summary);
  const compared = shown.some(({ baseline }) => baseline)
    ? ['Baseline, %', 'Change (95% interval)', 'Drift']
    : [];
  const rows = shown.map(({ measure, posts, share, baseline, change }) => [
    ...[MEASURES[measure], count(posts), points(share)],
    ...(change
      ? [
          points(baseline?.share),
          `${signedPoints(change.difference)} (${change.interval.map(signedPoints).join(' to ')})`,
          change.drifted ? 'yes' : 'no',
        ]
      : compared.map(() => '')),
  ]);
  return [['Posts that are', 'Posts', '%', ...compared], ...rows];
}

export function leftOutRows({ leftOut }: Summary): string[][] {
  const rows = leftOut.map(({ reason, mentions, posts }) => [REASONS[reason], count(mentions), count(posts)]);
  return [['Left out', 'Mentions', 'In posts'], ...rows];
}
