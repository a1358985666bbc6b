// The card's search for a concept.
import { ask } from './api.js';
import { byId } from './dom.js';

/** @import { Choice } from './types.js' */

const field = byId('search', 'input');

/** @type {{ query: string, choices: Choice[], pointer: number } | undefined} `pointer` is what Enter takes, or -1. */
export let found;

export function clearSearch() {
  field.value = '';
  found = undefined;
}

/** Whether the results on the screen are those of the field's text. */
export function isCurrent() {
  return (found?.query ?? '') === field.value.trim();
}

export async function runSearch() {
  if (isCurrent()) return;
  const query = field.value.trim();
  /** @type {Choice[] | undefined} */
  const choices = query ? await ask('review/search', { filter: query }) : undefined;
  if (query !== field.value.trim() || isCurrent()) return;
  // A match by meaning can be the very opposite, so the reviewer has to point at it.
  found = choices && { query, choices, pointer: choices[0]?.matched === undefined ? -1 : 0 };
}

/** @param {number} step */
export function movePointer(step) {
  if (found) found.pointer = Math.min(Math.max(0, found.pointer + step), found.choices.length - 1);
}
