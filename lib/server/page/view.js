// Draws a review. It keeps no state.
import { byId, counted, make, percent } from './dom.js';
import { isOpen } from './review.js';

/** @import { Review } from './review.js' */
/** @import { Concept, Group } from './types.js' */

export const PAGE_ROWS = 12;

/** @param {Group} group */
function statusOf({ prediction, decisions }) {
  return decisions.length > 0 ? 'reviewed' : prediction.status;
}

/** @param {Group} group */
function answerOf({ prediction: { concept, status, candidates }, decisions }) {
  const entry = decisions.at(-1);
  if (entry) return entry.concept?.name ?? 'no concept';
  return concept?.name ?? (status === 'unsure' && candidates[0] ? `${candidates[0].concept.name}?` : '–');
}

/** @param {string} text */
function excerpt(text) {
  return text.length > 120 ? `${text.slice(0, 120)}…` : text;
}

/** @param {Review} review */
export function drawProgress({ groups, job }) {
  const unsure = groups.filter(({ prediction }) => prediction.status === 'unsure');
  const open = unsure.filter(isOpen).length;
  const left =
    open > 0 ? `${open} of ${counted(unsure.length, 'unsure phrase')} left` : 'nothing left to review';
  byId('progress').textContent = `${counted(job.rows.length, job.post ? 'mention' : 'row')}, ${left}`;
}

/** @param {Review} review */
export function drawPost(review) {
  const { text = '', marks = [] } = review.job.post ?? {};
  const post = byId('post');
  post.hidden = !review.job.post;
  post.replaceChildren();
  let done = 0;
  for (const [row, { start, end, label }] of marks.entries()) {
    const { group } = review.at(row);
    if (!group) continue;
    // Mentions overlap in "neck and back pain". The later one then shows only its label.
    const from = Math.max(start, done);
    const note = make('small', '', [answerOf(group), label].filter(Boolean).join('; '));
    post.append(text.slice(done, from), make('mark', statusOf(group), text.slice(from, end), note));
    done = Math.max(done, end);
  }
  post.append(text.slice(done));
}

/**
 * @param {Group[]} groups
 * @param {number} place The selected one, whose page is drawn.
 * @param {(place: number) => void} select
 */
export function drawList(groups, place, select) {
  const first = place - (place % PAGE_ROWS);
  const rows = groups.slice(first, first + PAGE_ROWS).map((group, offset) => {
    const status = statusOf(group);
    const row = make(
      'tr',
      '',
      make('td', '', excerpt(group.prediction.text)),
      make('td', 'number', group.rows.toLocaleString('en')),
      make('td', '', answerOf(group)),
      make(
        'td',
        'number',
        ['reviewed', 'no-match'].includes(status) ? '' : percent(group.prediction.confidence),
      ),
      make('td', '', make('span', `status ${status}`, status)),
    );
    if (first + offset === place) row.ariaCurrent = 'true';
    row.addEventListener('click', () => select(first + offset));
    return row;
  });
  byId('groups').replaceChildren(...rows);
  byId('pages').hidden = groups.length <= PAGE_ROWS;
  byId('page').textContent = `${first + 1}–${first + rows.length} of ${counted(groups.length, 'phrase')}`;
}

/** @param {Group} group */
export function drawCard({ prediction, rows, decisions }) {
  const entry = decisions.at(-1);
  const facts = [
    counted(rows, 'row'),
    entry ? `${entry.reviewer} chose ${entry.concept?.name ?? 'no concept'}` : prediction.status,
    prediction.truncated && 'the model read only its start',
  ];
  byId('phrase').textContent = prediction.text;
  byId('facts').textContent = facts.filter(Boolean).join(' · ');
}

/**
 * @param {{ concept: Concept, confidence?: number }[]} choices Candidates, or what a search found.
 * @param {number | undefined} pointer The one that Enter takes, in a search.
 * @param {(concept: Concept) => void} choose
 */
export function drawChoices(choices, pointer, choose) {
  const items = choices.map(({ concept, confidence }, place) => {
    const button = make(
      'button',
      '',
      pointer === undefined ? make('kbd', '', String(place + 1)) : '',
      make('span', '', concept.name),
      make('span', 'quiet', concept.levels ? `${concept.id}, PT ${concept.levels[0].name}` : concept.id),
      make('span', 'end number', confidence === undefined ? '' : percent(confidence)),
    );
    if (place === pointer) button.ariaCurrent = 'true';
    button.addEventListener('click', () => choose(concept));
    return make('li', '', button);
  });
  byId('choices').replaceChildren(...(items.length > 0 ? items : [make('li', 'quiet', 'No concept fits.')]));
}
