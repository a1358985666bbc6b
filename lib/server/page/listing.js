// Which items the list shows, and in what order.

/** @import { Item } from './item.js' */
/** @import { Review } from './review.js' */

/** @param {Item} item */
const confidenceOf = ({ prediction }) => (prediction.status === 'no-match' ? 0 : prediction.confidence);

/** @type {Record<string, (a: Item, b: Item) => number>} */
const ORDERS = {
  review: () => 0,
  lowest: (a, b) => confidenceOf(a) - confidenceOf(b),
  highest: (a, b) => confidenceOf(b) - confidenceOf(a),
  count: (a, b) => b.count - a.count,
};

/**
 * Everything that an item can be found by: its words, its codes or else the model's guess, and its rows' other cells.
 * @param {Item} item
 * @param {Review} review
 */
function searchable({ text, concepts, status, prediction, rows }, { job, otherColumns }) {
  const guesses = status === 'unsure' ? prediction.candidates.slice(0, 1).map(({ concept }) => concept) : [];
  return [
    text,
    ...[...concepts, ...guesses].flatMap(({ id, name }) => [id, name]),
    ...rows.flatMap((row) => otherColumns.map((column) => String(job.rows[row][column] ?? ''))),
  ];
}

/**
 * Watched items come first in every order.
 * @param {Review} review
 * @param {string} order
 * @param {string} filter
 */
export function listItems(review, order, filter) {
  const wanted = filter.trim().toLowerCase();
  return review.items
    .filter((item) => !wanted || searchable(item, review).some((one) => one.toLowerCase().includes(wanted)))
    .sort((a, b) => Number(b.watched) - Number(a.watched) || ORDERS[order](a, b));
}
