// Draws the progress and the list.
import { byId, counted, make, percent } from './dom.js';
import { caveatsOf, describeLabels, MentionItem } from './mention-item.js';
import { PostReview } from './post-review.js';

/** @import { Item } from './item.js' */
/** @import { Desk } from './types.js' */

export const PAGE_ROWS = 12;
const SHOWN_CHARACTERS = 120;

/** @param {Desk} desk */
export function drawProgress({ review }) {
  byId('panes').hidden = !review;
  if (!review) return;
  /** @type {Map<string, number>} */
  const waiting = new Map();
  for (const { waiting: why } of review.items) if (why) waiting.set(why, (waiting.get(why) ?? 0) + 1);
  const left = [...waiting].map(([why, count]) => `${count.toLocaleString('en')} ${why}`);
  const rows = review.job.rows.length;
  const unread = review instanceof PostReview ? rows - review.reviewed.size : 0;
  if (unread > 0) left.push(`${counted(unread, 'post')} to check`);
  const size = counted(rows, review instanceof PostReview ? 'post' : 'row');
  byId('progress').textContent =
    `${size}, ${left.length > 0 ? `left: ${left.join(', ')}` : 'nothing left to review'}`;
}

/**
 * The classes that show whether a mention is denied, or for another reason not the patient's own, present finding.
 * @param {Item} item
 */
export function standingOf(item) {
  if (!(item instanceof MentionItem)) return '';
  return item.labels.negated ? 'absent denied' : caveatsOf(item.labels).length > 0 ? 'absent' : '';
}

/** @param {Item} item */
function phraseCell(item) {
  const { text, watched } = item;
  const excerpt = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
  const labels = item instanceof MentionItem ? describeLabels(item.labels) : '';
  return make(
    'td',
    '',
    make('span', `words ${standingOf(item)}`, excerpt),
    watched ? make('span', 'tag watched', 'watched') : '',
    labels ? make('span', 'tag', labels) : '',
  );
}

/** @param {Desk} desk */
export function drawList({ review, listed, place, item: selected }) {
  const first = place - (place % PAGE_ROWS);
  const hasPosts = review instanceof PostReview;
  const rows = listed.slice(first, first + PAGE_ROWS).map((item) => {
    const { status, prediction } = item;
    const hasConfidence =
      ['exact', 'predicted', 'unsure'].includes(status) && prediction.candidates.length > 0;
    const row = make(
      'tr',
      '',
      phraseCell(item),
      make('td', 'number', (hasPosts ? item.rows[0] + 1 : item.count).toLocaleString('en')),
      make('td', '', item.summary),
      make('td', 'number', hasConfidence ? percent(prediction.confidence) : ''),
      make('td', '', make('span', `status ${status}`, status)),
    );
    row.dataset.item = item.id;
    if (item === selected) row.ariaCurrent = 'true';
    return row;
  });
  byId('count-heading').textContent = hasPosts ? 'Post' : 'Rows';
  byId('groups').replaceChildren(...rows);
  const total = counted(listed.length, hasPosts ? 'mention' : 'phrase');
  const isPaged = listed.length > PAGE_ROWS;
  byId('page').textContent = isPaged ? `${first + 1}–${first + rows.length} of ${total}` : total;
  for (const id of ['previous-page', 'next-page']) byId(id).hidden = !isPaged;
}

export function scrollToSelection() {
  document.querySelector('#groups [aria-current]')?.scrollIntoView({ block: 'nearest' });
}
