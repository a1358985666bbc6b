import { ask } from './api.js';
import { cellsUnder, isSuggestion } from './columns.js';
import { Item } from './item.js';
import { Review } from './review.js';

/** @import { Prediction } from './types.js' */

const ORDER = ['unsure', 'no-match', 'predicted', 'exact'];
/** As for mentions: the watched candidates together need only this much. */
const MIN_WATCHED_CONFIDENCE = 0.15;

/**
 * @param {Prediction} prediction
 * @param {Set<string>} watchlist
 */
function mayBeWatched({ status, candidates }, watchlist) {
  const listed = candidates.filter(({ concept }) => watchlist.has(concept.id));
  if (listed.length > 0 && listed[0] === candidates[0] && status !== 'no-match') return true;
  return listed.reduce((sum, { confidence }) => sum + confidence, 0) >= MIN_WATCHED_CONFIDENCE;
}

/** A table of phrases, in which the rows that share a phrase are one item. */
export class TableReview extends Review {
  code() {
    return this.codeWith((text) => ask('predict', { text }), { texts: 500, characters: 200_000 });
  }

  /**
   * Spellings that were answered alike are one item. Others stay apart, so that no answer hides behind another.
   * @param {number} row
   */
  at(row) {
    const { phrases, keys, imported } = this.job;
    const prediction = /** @type {Prediction} */ (this.answers.get(phrases[row]));
    const earlier = imported?.[row]?.concepts?.map((concept) => concept.id);
    const id = JSON.stringify([keys[row], prediction.concept?.id, ...(earlier ? [earlier] : [])]);
    return { id, prediction, item: this.byId.get(id) };
  }

  /** Makes the items, once the table is coded. */
  async load() {
    const { job } = this;
    const needsLabel = isSuggestion(job);
    const counts = needsLabel ? cellsUnder(job, 'count') : undefined;
    const flags = cellsUnder(job, 'watched');
    const watchlist = new Set(job.watchlist);
    for (const row of job.phrases.keys()) {
      const { id, prediction, item: known } = this.at(row);
      if (prediction.status === 'empty') continue;
      const item = known ?? new Item(this.log, id, prediction);
      if (!known) this.adopt(id, job.imported?.[row]);
      if (prediction.status === 'unsure' && item.answer.status !== 'unsure') item.answer = prediction;
      item.rows.push(row);
      item.count += Number(counts?.[row]) || 1;
      item.watched ||= /^(true|yes|1)$/i.test(flags?.[row] ?? '') || mayBeWatched(prediction, watchlist);
      item.needsLabel = needsLabel;
      this.byId.set(id, item);
    }
    this.items = [...this.byId.values()];
    /** @param {Item} item */
    const rank = ({ answer }) => ORDER.indexOf(answer.status);
    // `suggest` has put its phrases in order already.
    if (!needsLabel) this.items.sort((a, b) => rank(a) - rank(b) || b.count - a.count);
    await this.refresh();
  }

  refresh() {
    return this.log.refresh();
  }
}
