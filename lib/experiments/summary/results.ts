// Turns a tally into shares with their denominators.
import { distinctNames } from '../../data/tables/cell.js';
import { wilsonInterval } from '../../tasks/normalize/index.js';
import type { Dimension, Value } from './dimensions.js';
import { distinctPosts, type Group } from './groups.js';
import { COUNTED, type Tally } from './tally.js';
import type { Measure, Quality, Reason, Share, Summary, SummaryRow } from './types.js';

const MEASURES: Measure[] = ['unsure', 'empty', 'unread'];
const collator = new Intl.Collator('en', { numeric: true });

function shareOf(posts: number, ofPosts: number): Share {
  const share = posts / ofPosts;
  const [low, high] = wilsonInterval(share, ofPosts);
  return { posts, ofPosts, share, interval: [posts === 0 ? 0 : low, posts === ofPosts ? 1 : high] };
}

/** Newcombe's hybrid score interval, which is built from the two shares' Wilson intervals. */
function changeOf(now: Share, before: Share): Quality['change'] {
  const difference = now.share - before.share;
  const low = difference - Math.hypot(now.share - now.interval[0], before.interval[1] - before.share);
  const high = difference + Math.hypot(now.interval[1] - now.share, before.share - before.interval[0]);
  return { difference, interval: [low, high], drifted: low > 0 || high < 0 };
}

function qualityOf(tally: Tally, baseline?: Tally): Quality[] {
  const [counts, earlier] = [tally.measure(), baseline?.measure()];
  const knows = ({ table }: Tally, measure: Measure) => measure !== 'empty' || !table.lacksEmptyPosts;
  return MEASURES.filter((measure) => knows(tally, measure)).map((measure) => {
    const now = shareOf(counts[measure], tally.posts);
    if (!baseline || !earlier || !knows(baseline, measure)) return { measure, ...now };
    const before = shareOf(earlier[measure], baseline.posts);
    return { measure, ...now, baseline: before, change: changeOf(now, before) };
  });
}

function compareValues(a: Value[], b: Value[]): number {
  for (const [at, { id, name }] of a.entries()) {
    const order = collator.compare(name || id, b[at].name || b[at].id) || collator.compare(id, b[at].id);
    if (order !== 0) return order;
  }
  return 0;
}

function columnsOf(dimensions: Dimension[]): string[] {
  return distinctNames(
    dimensions.flatMap(({ name, isCode }) => (isCode ? [`${name}_id`, `${name}_name`] : name)),
  );
}

/** Returns a function that keys a group's values by their columns. */
function keyedBy(dimensions: Dimension[]): (values: Value[]) => Record<string, string> {
  const columns = columnsOf(dimensions);
  return (values) => {
    const cells = values.flatMap(({ id, name = '' }, at) => (dimensions[at].isCode ? [id, name] : id));
    return Object.fromEntries(columns.map((column, at) => [column, cells[at]]));
  };
}

function rowsOf({ dimensions, counts, strata, exposed }: Tally): SummaryRow[] {
  const pick = (values: Value[], of: Dimension['of']) => values.filter((_, at) => dimensions[at].of === of);
  const sizes = new Map([...strata, ...exposed].map((group) => [group, distinctPosts(group).size]));
  const countsDrugs = dimensions.every(({ of }) => of !== 'mention');
  // By the user's own columns alone, a group with no counted post has a row too.
  const groups: Group[] = dimensions.every(({ of }) => of === 'post')
    ? [...strata].map(({ values }) => counts.get(values) ?? { values, mentions: 0, posts: [] })
    : [...counts];
  const rows = groups.map((group) => {
    const [own, drug] = [pick(group.values, 'post'), countsDrugs ? [] : pick(group.values, 'drug')];
    const whole = drug.length > 0 ? exposed.get([...own, ...drug]) : strata.get(own);
    return { group, own, drug, ...shareOf(distinctPosts(group).size, sizes.get(whole ?? group) ?? 0) };
  });
  rows.sort(
    (a, b) =>
      compareValues(a.own, b.own) ||
      b.ofPosts - a.ofPosts ||
      compareValues(a.drug, b.drug) ||
      b.posts - a.posts ||
      compareValues(a.group.values, b.group.values),
  );
  const keyed = keyedBy(dimensions);
  return rows.map(({ group, own, drug, ...share }) => ({
    group: keyed(group.values),
    mentions: group.mentions,
    ...share,
  }));
}

export function resultsOf(tally: Tally, baseline?: Tally): Omit<Summary, 'warnings'> {
  const { dimensions } = tally;
  const own = dimensions.filter(({ of }) => of === 'post');
  const keyed = keyedBy(own);
  const verdicts = [...tally.verdicts].map((group) => ({
    reason: group.values[0].id as Reason | typeof COUNTED,
    mentions: group.mentions,
    posts: distinctPosts(group).size,
  }));
  const { mentions = 0, posts = 0 } = verdicts.find(({ reason }) => reason === COUNTED) ?? {};
  const strata = own.length > 0 ? [...tally.strata].sort((a, b) => compareValues(a.values, b.values)) : [];
  return {
    by: dimensions.map(({ name }) => name),
    columns: columnsOf(dimensions),
    posts: tally.posts,
    mentions: verdicts.reduce((sum, verdict) => sum + verdict.mentions, 0),
    counted: { mentions, posts },
    leftOut: verdicts
      .flatMap(({ reason, ...counts }) => (reason === COUNTED ? [] : { reason, ...counts }))
      .sort((a, b) => b.mentions - a.mentions || collator.compare(a.reason, b.reason)),
    rows: rowsOf(tally),
    quality: qualityOf(tally, baseline),
    strata: strata.map((group) => {
      const members = distinctPosts(group);
      return { group: keyed(group.values), posts: members.size, ...tally.measure(members) };
    }),
    modelIds: [...tally.modelIds].sort(),
  };
}
