// The state of the desk: which review is open, what is listed, and what is selected.
import { drawCard } from './card-view.js';
import { attempt, byId } from './dom.js';
import { drawList, drawProgress, scrollToSelection } from './list-view.js';
import { listItems } from './listing.js';
import { drawMentionForm } from './mention-form.js';
import { drawPost } from './post-view.js';
import { clearSearch } from './search.js';

/** @import { Item } from './item.js' */
/** @import { Desk } from './types.js' */

const [find, order] = [byId('find', 'input'), byId('order', 'select')];

/** @type {Desk} */
export const desk = { listed: [], place: 0, row: 0, seen: 0 };
/** @type {Promise<unknown>} */
let turn = Promise.resolve();

export function draw() {
  drawProgress(desk);
  drawPost(desk);
  drawList(desk);
  drawCard(desk);
  drawMentionForm(desk);
}

/**
 * Queues a task, so that each starts once the one before is stored.
 * @template Result
 * @param {() => Result | Promise<Result>} task
 */
export function enqueue(task) {
  const result = turn.then(task);
  turn = result.catch(() => {});
  return result;
}

/**
 * Queues one of the reviewer's actions, and shows its failure.
 * @param {() => unknown} action
 */
export function inTurn(action) {
  return enqueue(() => attempt(action));
}

/**
 * Queues an action on the item that is on the card now. It lapses if another has taken that one's place by its turn,
 * because nobody has read that one.
 * @param {(item: Item) => unknown} action
 */
export function onSelected(action) {
  const { item } = desk;
  if (item) inTurn(() => item === desk.item && action(item));
}

/** Lists the items again, and keeps the place. */
export function relist() {
  const { review, item } = desk;
  desk.listed = review ? listItems(review, order.value, find.value) : [];
  if (item && !review?.items.includes(item)) desk.item = undefined;
  const place = item ? desk.listed.indexOf(item) : -1;
  desk.place = place >= 0 ? place : Math.max(0, Math.min(desk.place, desk.listed.length - 1));
}

/** @param {Item | undefined} item With none, the list stays where it is, and no key decides anything. */
export function select(item) {
  desk.item = item;
  if (item) {
    if (!desk.listed.includes(item)) {
      find.value = '';
      relist();
    }
    desk.place = Math.max(0, desk.listed.indexOf(item));
    desk.row = item.rows[0];
    desk.seen = item.log.revision(item.id);
    sessionStorage.setItem(`place ${desk.review?.id}`, item.id);
  }
  clearSearch();
  draw();
  // What is being typed elsewhere must not turn into commands.
  const isTyping = document.activeElement?.matches(':is(input, textarea, select):not(#card *)');
  if (!isTyping) byId('card').focus({ preventScroll: true });
}

/** @param {Item | undefined} item It is selected, and scrolled to. */
export function goTo(item) {
  select(item);
  scrollToSelection();
}

/** @param {number} step */
export function move(step) {
  const { listed, place, item } = desk;
  // With nothing selected, a step up returns to the row that was left.
  const wanted = !item && step === -1 ? place : place + step;
  goTo(listed[Math.max(0, Math.min(wanted, listed.length - 1))]);
}

/** The next item that waits for a person, further down the list. */
export function nextWaiting() {
  return desk.listed.find((item, place) => place > desk.place && item.waiting);
}

export function skipToWaiting() {
  goTo(nextWaiting() ?? desk.listed.find((item) => item.waiting) ?? desk.item);
}

/** Applies the filter and the order. */
export function restartList() {
  desk.item = undefined;
  desk.place = 0;
  relist();
  select(desk.listed[0]);
}

/** @param {Desk['review']} review It opens where the reviewer was, or at the first item that waits. */
export function show(review) {
  Object.assign(desk, { review, item: undefined, place: 0, row: 0 });
  find.value = '';
  relist();
  const last = review && sessionStorage.getItem(`place ${review.id}`);
  const { listed } = desk;
  select(listed.find(({ id }) => id === last) ?? listed.find((item) => item.waiting) ?? listed[0]);
}

/** Shows what other tabs have decided. */
export async function catchUp() {
  const { review } = desk;
  const items = review?.items;
  await review?.refresh();
  if (review?.items !== items) relist();
  draw();
}
