// Connects the desk's keys, buttons and fields to what they do.
import { drawCard, shownChoices } from './card-view.js';
import * as decisions from './decisions.js';
import { desk, inTurn, move, onSelected, restartList, select, skipToWaiting } from './desk.js';
import { byId, onClick, showProblem } from './dom.js';
import { PAGE_ROWS } from './list-view.js';
import { changesOf } from './mention-form.js';
import { selectedWords } from './post-view.js';
import { found, isCurrent, movePointer, runSearch } from './search.js';

const search = byId('search', 'input');

/**
 * @param {number} index Among the choices on the card.
 * @param {boolean} isExtra Whether it joins the item's codes, or replaces them.
 */
function choose(index, isExtra) {
  const concept = shownChoices(desk.item)[index]?.concept;
  if (concept)
    onSelected((item) => (isExtra ? decisions.addCode(item, concept) : decisions.decide(item, [concept])));
}

function updateSearch() {
  runSearch().then(() => drawCard(desk), showProblem);
}

/** @param {number} step */
function point(step) {
  movePointer(step);
  drawCard(desk);
}

/** @type {Record<string, () => unknown>} The keys that may be held down. */
const MOVES = {
  j: () => move(1),
  ArrowDown: () => move(1),
  k: () => move(-1),
  ArrowUp: () => move(-1),
  PageDown: () => move(PAGE_ROWS),
  PageUp: () => move(-PAGE_ROWS),
  n: skipToWaiting,
  '[': () => decisions.turnPost(-1),
  ']': () => decisions.turnPost(1),
  Escape: () => select(desk.item),
};

/** @type {Record<string, () => unknown>} Each takes what is on the screen at once, and then waits for its turn. */
const DECISIONS = {
  0: () => onSelected((item) => decisions.decide(item, [])),
  u: () => inTurn(decisions.undo),
  x: () => onSelected(decisions.toggleMention),
  a: (words = selectedWords()) => inTurn(() => decisions.addMention(words)),
  m: (words = selectedWords()) => onSelected((item) => decisions.moveMention(item, words)),
  c: (row = desk.row) => inTurn(() => decisions.checkPost(row)),
};

/** @type {Record<string, (event: KeyboardEvent) => unknown>} */
const SEARCH_KEYS = {
  ArrowDown: () => point(1),
  ArrowUp: () => point(-1),
  Escape: () => inTurn(MOVES.Escape),
  // Only a choice that is on the screen can be taken, and not a result that has yet to arrive.
  Enter: ({ repeat, shiftKey }) =>
    found && isCurrent() && !repeat ? choose(found.pointer, shiftKey) : updateSearch(),
};

/**
 * @param {KeyboardEvent} event
 * @returns {((event: KeyboardEvent) => unknown) | undefined}
 */
function actionOf({ key, code, target, repeat, shiftKey }) {
  if (target === search) return SEARCH_KEYS[key];
  if (target instanceof Element && target.matches('input:not([type=checkbox]), textarea, select')) {
    const leaves = key === 'Escape' || (key === 'Enter' && target.matches('#reviewer, #find, #dose'));
    return leaves ? () => byId('card').focus({ preventScroll: true }) : undefined;
  }
  if (key === '/') return () => search.focus();
  if (key in MOVES) return () => inTurn(MOVES[key]);
  // A key that is held down would decide phrases that nobody has read.
  if (repeat) return undefined;
  if (key in DECISIONS) return () => DECISIONS[key]();
  if (found) return undefined;
  // Some layouts need Shift for a digit, so the character counts before the key's place does.
  if (/^[1-9]$/.test(key)) return () => choose(Number(key) - 1, false);
  return shiftKey && /^Digit[1-9]$/.test(code) ? () => choose(Number(code.at(-1)) - 1, true) : undefined;
}

document.addEventListener('keydown', (event) => {
  if (!desk.review || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action(event);
});

/**
 * Handles clicks on the parts of an element that are drawn anew, and so carry a `data-` attribute for a listener.
 * @param {string} id
 * @param {string} name
 * @param {(value: string, event: MouseEvent) => unknown} action
 */
function onClickWithin(id, name, action) {
  byId(id).addEventListener('click', (event) => {
    const value =
      event.target instanceof Element && event.target.closest(`[data-${name}]`)?.getAttribute(`data-${name}`);
    // The second click of a double click would land on a phrase that nobody has read.
    if (value && event.detail <= 1) action(value, event);
  });
}

onClickWithin('choices', 'choose', (index, { shiftKey }) => choose(Number(index), shiftKey));
onClickWithin('choices', 'add', (index) => choose(Number(index), true));
onClickWithin('codes', 'drop', (id) => onSelected((item) => decisions.dropCode(item, id)));
onClickWithin('work', 'key', (key) => DECISIONS[key]());
onClickWithin('groups', 'item', (id) => inTurn(() => select(desk.review?.byId.get(id))));
onClickWithin('post', 'item', (id) => selectedWords() || inTurn(() => select(desk.review?.byId.get(id))));
onClick('previous-page', () => inTurn(MOVES.PageUp));
onClick('next-page', () => inTurn(MOVES.PageDown));
onClick('previous-post', () => inTurn(MOVES['[']));
onClick('next-post', () => inTurn(MOVES[']']));
search.addEventListener('input', updateSearch);
byId('find').addEventListener('input', () => inTurn(restartList));
byId('order').addEventListener('change', () => inTurn(restartList));
byId('mention').addEventListener('change', ({ target }) => {
  if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) return;
  const changes = changesOf(target);
  onSelected((item) => decisions.editMention(item, changes));
});
