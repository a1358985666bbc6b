// The reviewer's controls: the selection, the search and the keyboard shortcuts.
import { ask } from './api.js';
import { attempt, byId, onClick, showProblem } from './dom.js';
import { isOpen } from './review.js';
import { drawCard, drawChoices, drawList, drawPost, drawProgress, PAGE_ROWS } from './view.js';

/** @import { Review } from './review.js' */
/** @import { Concept, Group } from './types.js' */

const [card, search, find] = [byId('card'), byId('search', 'input'), byId('find', 'input')];

/** @type {Review | undefined} */
let review;
/** @type {Group[]} */
let listed = [];
let place = 0;
/** @type {{ query: string, concepts: Concept[], pointer: number } | undefined} */
let found;
/** @type {Promise<unknown>} */
let turn = Promise.resolve();

/**
 * Queues an action, so that actions run in the order of the key presses, each after the previous one is stored.
 * @param {() => unknown} action
 */
export function inTurn(action) {
  turn = turn.then(() => attempt(action));
  return turn;
}

function draw() {
  if (!review) return;
  const group = listed[place];
  drawProgress(review);
  drawPost(review);
  drawList(listed, place, (clicked) => inTurn(() => select(clicked)));
  card.hidden = !group;
  if (!group) return;
  drawCard(group);
  const choices = found?.concepts.map((concept) => ({ concept })) ?? group.prediction.candidates;
  drawChoices(choices, found?.pointer, (concept) => inTurn(() => decide(concept, group)));
}

/** @param {number} wanted */
function select(wanted) {
  place = Math.max(0, Math.min(wanted, listed.length - 1));
  found = undefined;
  search.value = '';
  if (review && listed[place]) sessionStorage.setItem(`place ${review.id}`, listed[place].id);
  draw();
  if (document.activeElement !== find) card.focus({ preventScroll: true });
}

function nextOpen() {
  const later = listed.findIndex((group, at) => at > place && isOpen(group));
  const next = later >= 0 ? later : listed.findIndex(isOpen);
  return next >= 0 ? next : place;
}

/** @param {Review | undefined} next It opens where the reviewer was, or at its first open phrase. */
export function show(next) {
  review = next;
  find.value = '';
  listed = next?.groups ?? [];
  const last = next && sessionStorage.getItem(`place ${next.id}`);
  const earlier = listed.findIndex(({ id }) => id === last);
  select(earlier >= 0 ? earlier : listed.findIndex(isOpen));
}

function reviewer() {
  const field = byId('reviewer', 'input');
  if (field.value.trim()) return field.value.trim();
  field.focus();
  throw new Error('Enter your name first. The log records who decided.');
}

/**
 * @param {Concept | null | undefined} concept
 * @param {Group | undefined} [group]
 */
async function decide(concept, group = listed[place]) {
  if (concept === undefined || !group) return;
  await review?.decide(group, concept, reviewer());
  select(nextOpen());
}

async function undo() {
  const group = await review?.undo(reviewer());
  if (!group || !review) return;
  find.value = '';
  listed = review.groups;
  select(listed.indexOf(group));
}

async function runSearch() {
  const query = search.value.trim();
  if (query === found?.query) return;
  /** @type {{ concepts: Concept[] } | undefined} */
  const answer = query ? await ask('concepts', { filter: query, count: 8 }) : undefined;
  if (query !== search.value.trim() || query === found?.query) return;
  found = answer && { query, concepts: answer.concepts, pointer: 0 };
  draw();
}

/** @param {number} step */
function point(step) {
  if (found) found.pointer = Math.max(0, Math.min(found.pointer + step, found.concepts.length - 1));
  draw();
}

/** @type {Record<string, () => unknown>} */
const MOVES = {
  j: () => select(place + 1),
  ArrowDown: () => select(place + 1),
  k: () => select(place - 1),
  ArrowUp: () => select(place - 1),
  PageDown: () => select(place + PAGE_ROWS),
  PageUp: () => select(place - PAGE_ROWS),
  n: () => select(nextOpen()),
  Escape: () => select(place),
};

/** @type {Record<string, () => unknown>} */
const SEARCH_KEYS = {
  ArrowDown: () => point(1),
  ArrowUp: () => point(-1),
  Escape: () => select(place),
  // Only a choice that is on the screen can be taken, and not a search result that has yet to arrive.
  Enter: () => (found?.query === search.value.trim() ? decide(found.concepts[found.pointer]) : runSearch()),
};

/** @param {KeyboardEvent} event */
function actionOf({ key, target, repeat }) {
  if (target === search) return repeat && key === 'Enter' ? undefined : SEARCH_KEYS[key];
  if (target instanceof Element && target.matches('input, textarea, select')) {
    const leaves = key === 'Escape' || (key === 'Enter' && target.matches('#reviewer, #find'));
    return leaves ? () => card.focus() : undefined;
  }
  // A key that is held down would decide phrases that nobody has read.
  if (repeat || key in MOVES) return MOVES[key];
  if (key === 'u') return undo;
  if (key === '0') return () => decide(null);
  if (!/^[1-9]$/.test(key) || found) return undefined;
  return () => decide(listed[place]?.prediction.candidates[Number(key) - 1]?.concept);
}

document.addEventListener('keydown', (event) => {
  if (!review || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping = event.target instanceof Element && event.target.matches('input, textarea, select');
  const action = actionOf(event);
  if (event.key === '/' && !isTyping) search.focus();
  else if (action) inTurn(action);
  else return;
  event.preventDefault();
});
search.addEventListener('input', () => runSearch().catch(showProblem));
find.addEventListener('input', () => {
  const wanted = find.value.trim().toLowerCase();
  listed = review?.groups.filter(({ prediction }) => prediction.text.toLowerCase().includes(wanted)) ?? [];
  select(0);
});
onClick('none', () => inTurn(() => decide(null)));
onClick('undo', () => inTurn(undo));
onClick('previous-page', () => inTurn(MOVES.PageUp));
onClick('next-page', () => inTurn(MOVES.PageDown));
