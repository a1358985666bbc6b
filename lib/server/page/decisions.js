// What a reviewer can decide. Each decision is stored before it shows.
import { desk, draw, goTo, nextWaiting, relist, select } from './desk.js';
import { byId } from './dom.js';
import { MentionItem } from './mention-item.js';
import { PostReview, rowOfId } from './post-review.js';

/** @import { Item } from './item.js' */
/** @import { Change, Concept, Labels } from './types.js' */
/** @typedef {{ start: number, end: number }} Span */

function reviewer() {
  const field = byId('reviewer', 'input');
  if (field.value.trim()) return field.value.trim();
  field.focus();
  throw new Error('Enter your name first. The log records who decided.');
}

/**
 * Changes the log, and then shows the state of things, whether or not the change was refused.
 * @template Result
 * @param {(reviewer: string) => Promise<Result>} change
 */
async function commit(change) {
  try {
    return await change(reviewer());
  } finally {
    const { review, item } = desk;
    if (item) desk.seen = item.log.revision(item.id);
    if (review instanceof PostReview) {
      review.collect();
      relist();
    }
    draw();
  }
}

/**
 * @param {Item} item
 * @param {Change} change
 */
function record({ log, id }, change) {
  return commit((reviewer) => log.record({ ...change, group: id, reviewer }, desk.seen));
}

/**
 * Gives an item its codes, and moves down: from an item that was waiting to the next such, and else by one.
 * @param {Item} item
 * @param {Concept[]} concepts
 */
export async function decide(item, concepts) {
  const next = item.waiting ? nextWaiting() : desk.listed[desk.place + 1];
  await record(item, item.coded(concepts));
  goTo(next);
}

/**
 * Adds a code to an item's others, and stays on it.
 * @param {Item} item
 * @param {Concept} concept
 */
export async function addCode(item, concept) {
  await record(item, item.coded([...item.concepts.filter(({ id }) => id !== concept.id), concept]));
  select(item);
}

/**
 * @param {Item} item
 * @param {string} dropped The concept's id.
 */
export async function dropCode(item, dropped) {
  await record(item, item.coded(item.concepts.filter(({ id }) => id !== dropped)));
  select(item);
}

export async function undo() {
  const { review } = desk;
  if (!review) return;
  const id = await commit((reviewer) => review.log.undo(reviewer));
  if (review instanceof PostReview) desk.row = rowOfId(id);
  goTo(review.items.find((item) => item.id === id));
}

/**
 * @param {Item} item
 * @param {(labels: Labels) => Partial<Labels>} changesOf
 */
export async function editMention(item, changesOf) {
  if (item instanceof MentionItem) await record(item, item.edited(changesOf(item.labels)));
}

/** @param {Item} item */
export async function toggleMention(item) {
  if (item instanceof MentionItem) await record(item, item.toggled());
}

/** @param {Span | undefined} span */
function requireSpan(span) {
  if (span) return span;
  throw new Error('Select the words in the post first.');
}

/**
 * @param {Item} item
 * @param {Span | undefined} words
 */
export async function moveMention(item, words) {
  if (!(item instanceof MentionItem && desk.review instanceof PostReview)) return;
  const span = requireSpan(words);
  await record(item, item.moved(span, await desk.review.predictSpan(item.rows[0], span)));
  select(item);
}

/** @param {Span | undefined} words */
export async function addMention(words) {
  const { review, row } = desk;
  if (!(review instanceof PostReview)) return;
  const change = await review.newMention(row, requireSpan(words));
  await commit((reviewer) => review.log.record({ ...change, reviewer }));
  goTo(review.byId.get(change.group));
}

/** @param {number} step */
export function turnPost(step) {
  const { review, row } = desk;
  if (!(review instanceof PostReview && review.mentions[row + step])) return;
  desk.row = row + step;
  goTo(review.mentions[desk.row][0]);
}

/**
 * Marks a post as right, with its mentions as they stand, and shows the next.
 * @param {number} row
 */
export async function checkPost(row) {
  const { review } = desk;
  if (!(review instanceof PostReview) || row !== desk.row) return;
  await commit((reviewer) => review.log.record({ group: String(row), decision: 'checked', reviewer }));
  turnPost(1);
}
