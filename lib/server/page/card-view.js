// Draws the card of the selected item.
import { byId, counted, make, percent } from './dom.js';
import { describeLabels, MentionItem } from './mention-item.js';
import { found } from './search.js';

/** @import { Item } from './item.js' */
/** @import { Review } from './review.js' */
/** @import { Choice, Concept, Desk } from './types.js' */

const SHOWN_ROWS = 100;

/**
 * @param {Item | undefined} item
 * @returns {Choice[]} What a search found, or else the model's candidates.
 */
export function shownChoices(item) {
  return found?.choices ?? item?.prediction.candidates ?? [];
}

/** @param {Concept} concept */
function conceptLabel({ id, name, levels }) {
  const term = levels?.[0] ? make('span', 'quiet', ` PT ${levels[0].name}`) : '';
  return make('span', 'concept', name, ' ', make('span', 'quiet id', id), term);
}

/**
 * @param {Choice} choice
 * @param {number} index
 */
function choiceElement({ concept, confidence, matched }, index) {
  const isSynonym = matched !== undefined && matched !== concept.name && matched !== concept.id;
  const why = matched === undefined ? 'by meaning' : isSynonym ? `as "${matched}"` : '';
  const button = make(
    'button',
    'choice',
    found ? '' : make('kbd', '', String(index + 1)),
    conceptLabel(concept),
    found ? make('span', 'end quiet', why) : make('span', 'end number', percent(confidence ?? 0)),
  );
  button.dataset.choose = String(index);
  if (index === found?.pointer) button.ariaCurrent = 'true';
  const add = make('button', '', '+');
  add.dataset.add = String(index);
  add.title = `Add ${concept.name} to the codes`;
  add.ariaLabel = add.title;
  return make('li', '', button, add);
}

/** @param {Item} item */
function drawChoices(item) {
  const choices = shownChoices(item);
  const isByMeaning = found && choices[0]?.matched === undefined;
  const note =
    choices.length === 0
      ? 'No concept fits.'
      : isByMeaning && 'No name matches. These may mean something else:';
  byId('choices').replaceChildren(
    ...(note ? [make('li', 'quiet', note)] : []),
    ...choices.map(choiceElement),
  );
}

/** @param {Item} item */
function drawCodes({ status, concepts }) {
  const codes = (status === 'reviewed' ? concepts : []).map((concept) => {
    const drop = make('button', '', '×');
    drop.dataset.drop = concept.id;
    drop.ariaLabel = `Take ${concept.name} off the codes`;
    return make('li', 'reviewed', conceptLabel(concept), concepts.length > 1 ? drop : '');
  });
  byId('codes').replaceChildren(...codes);
}

/**
 * @param {number[]} rows
 * @param {Review} review
 */
function drawOtherColumns(rows, { job, otherColumns }) {
  byId('other-columns').hidden = otherColumns.length === 0;
  const cells = rows.slice(0, SHOWN_ROWS).map((row) => job.rows[row]);
  const lines = [job.columns, ...cells].map((line, at) =>
    make(
      'tr',
      '',
      ...otherColumns.map((column) => make(at === 0 ? 'th' : 'td', '', String(line[column] ?? ''))),
    ),
  );
  const caption = rows.length > SHOWN_ROWS ? make('caption', '', `The first ${SHOWN_ROWS} rows`) : '';
  byId('other-columns').replaceChildren(make('table', '', caption, ...lines));
}

/** @param {Item} item */
function factsOf(item) {
  const { entry, status, prediction } = item;
  return [
    item instanceof MentionItem ? describeLabels(item.labels) : counted(item.count, 'row'),
    status === 'reviewed' ? `${entry?.reviewer || 'Somebody'} chose ${item.summary}` : status,
    item.watched && 'may be on the watchlist',
    prediction.unsupportedLanguage && 'the model cannot read this language',
    prediction.truncated && 'the model read only its start',
  ];
}

/** @param {Desk} desk */
export function drawCard({ review, item }) {
  byId('deciding').hidden = !item;
  byId('none').hidden = !item;
  const isWaiting = !item && review?.items.some(({ waiting }) => waiting);
  const idle = isWaiting ? 'Press n for the next that waits.' : 'Choose a row, or press j or k, to go on.';
  byId('phrase').textContent = item?.text ?? 'Nothing is selected';
  byId('facts').textContent = item ? factsOf(item).filter(Boolean).join(' · ') : idle;
  if (!item || !review) return;
  drawCodes(item);
  drawChoices(item);
  drawOtherColumns(item.rows, review);
}
