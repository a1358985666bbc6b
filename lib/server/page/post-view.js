// Draws a post with its mentions, and reads which of its words are selected.
import { byId, make } from './dom.js';
import { standingOf } from './list-view.js';
import { caveatsOf } from './mention-item.js';
import { PostReview } from './post-review.js';

/** @import { MentionItem } from './mention-item.js' */
/** @import { Desk } from './types.js' */

const post = byId('post');

/** @param {MentionItem} mention */
const partsOf = ({ labels }) => labels.parts ?? [[labels.start, labels.end]];

/**
 * The label is drawn by the style sheet, so that the element holds the post's text and nothing else.
 * @param {MentionItem} mention
 */
function labelOf(mention) {
  const label = make('small', '');
  label.dataset.item = mention.id;
  label.dataset.label = [...caveatsOf(mention.labels), mention.summary].join(': ');
  return label;
}

/**
 * Cuts the text at every edge of a mention, as mentions overlap in "neck and back pain".
 * @param {string} text
 * @param {MentionItem[]} mentions
 * @param {Desk['item']} selected
 */
function piecesOf(text, mentions, selected) {
  const edges = [...new Set([0, text.length, ...mentions.flatMap(partsOf).flat()])].sort((a, b) => a - b);
  return edges.slice(1).flatMap((end, at) => {
    const start = edges[at];
    const over = mentions.filter((mention) =>
      partsOf(mention).some(([from, to]) => from <= start && end <= to),
    );
    const shown = over.find((mention) => mention === selected) ?? over.at(-1);
    if (!shown) return [make('span', '', text.slice(start, end))];
    const mark = make('mark', `${shown.status} ${standingOf(shown)}`, text.slice(start, end));
    mark.dataset.item = shown.id;
    if (shown === selected) mark.ariaCurrent = 'true';
    return [mark, ...over.filter(({ labels }) => labels.end === end).map(labelOf)];
  });
}

/** @param {Desk} desk */
export function drawPost({ review, row, item }) {
  const hasPosts = review instanceof PostReview;
  byId('post-pane').hidden = !hasPosts;
  if (!hasPosts) return post.replaceChildren();
  const count = review.mentions.length;
  const state = review.reviewed.has(row) ? 'reviewed' : 'not checked yet';
  byId('post-title').textContent = review.titleOf(row);
  byId('post-state').textContent = count > 1 ? `${row + 1} of ${count}, ${state}` : state;
  byId('previous-post', 'button').disabled = row === 0;
  byId('next-post', 'button').disabled = row === count - 1;
  const mentions = review.mentions[row].filter(({ status }) => status !== 'removed');
  post.replaceChildren(...piecesOf(review.job.phrases[row], mentions, item));
  const current = post.querySelector('[aria-current]');
  if (!(current instanceof HTMLElement)) return;
  const top = current.offsetTop - post.scrollTop;
  if (top < 0 || top + current.offsetHeight > post.clientHeight)
    post.scrollTop += top - post.clientHeight / 3;
}

/** The offsets of the words that are selected in the post, without the spaces around them. */
export function selectedWords() {
  const selection = getSelection();
  const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
  if (!range || !post.contains(range.commonAncestorContainer)) return undefined;
  const before = new Range();
  before.setStart(post, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const words = range.toString();
  const start = before.toString().length + words.length - words.trimStart().length;
  return words.trim() ? { start, end: start + words.trim().length } : undefined;
}
