import { ask } from './api.js';
import { MentionItem } from './mention-item.js';
import { Review } from './review.js';

/** @import { Change, Labels, PostMention, Prediction } from './types.js' */

const ID_COLUMN = /(^|[\s_.-])id$|^(case|post|report|source)$|^(post|case|report|primary)id$/i;

/** @type {Omit<Labels, 'start' | 'end'>} What a mention that a person adds is, until they say otherwise. */
const PLAIN_FINDING = {
  kind: 'finding',
  negated: false,
  uncertain: false,
  hypothetical: false,
  historical: false,
  subject: 'patient',
  role: null,
  drugs: [],
  severity: null,
  outcome: null,
};
const LABEL_NAMES = new Set([
  ...Object.keys(PLAIN_FINDING),
  'start',
  'end',
  'parts',
  'expanded',
  'relative',
  'dose',
]);

/** @param {string} id Of a post or of a mention. Both start with the post's row. */
export const rowOfId = (id) => Number.parseInt(id, 10);

/**
 * @param {PostMention} mention
 * @param {number} row
 */
function splitMention({ imported, drugs, ...mention }, row) {
  /** @param {boolean} isLabel */
  const part = (isLabel) =>
    Object.fromEntries(Object.entries(mention).filter(([name]) => LABEL_NAMES.has(name) === isLabel));
  const { start, end } = mention;
  return {
    prediction: /** @type {Prediction} */ (/** @type {unknown} */ (part(false))),
    labels: { ...part(true), start, end, drugs: drugs?.map((index) => `${row} ${index}`) },
  };
}

/** Posts, in which every mention is an item. */
export class PostReview extends Review {
  /** @type {MentionItem[][]} For each post, the mentions that it came with. */
  #found = [];
  /** @type {MentionItem[][]} The same with those that people added, in the text's order. */
  mentions = [];
  /** @type {Set<number>} The posts that a person has corrected or marked as right. */
  reviewed = new Set();

  async *code() {
    if (this.job.mentions) return;
    /** @param {string[]} texts */
    async function annotate(texts) {
      /** @type {PostMention[][]} */
      const found = await ask('annotate', { text: texts });
      return texts.map((text, at) => ({ text, mentions: found[at] }));
    }
    yield* this.codeWith(annotate, { texts: 20, characters: 20_000 });
  }

  /** Makes the items, once the posts are coded. */
  async load() {
    this.#found = this.job.phrases.map((post, row) => {
      const answer = this.answers.get(post);
      const mentions = this.job.mentions?.[row] ?? (answer && 'mentions' in answer ? answer.mentions : []);
      this.adopt(String(row), this.job.imported?.[row]);
      return mentions.map((mention, index) => {
        const item = new MentionItem(this.log, `${row} ${index}`, {
          row,
          post,
          ...splitMention(mention, row),
        });
        item.watched = mention.watched ?? false;
        this.byId.set(item.id, item);
        this.adopt(item.id, mention.imported);
        return item;
      });
    });
    await this.refresh();
  }

  async refresh() {
    await this.log.refresh();
    this.collect();
  }

  /** Brings the lists of mentions up to date with the log. */
  collect() {
    this.mentions = this.#found.map((found) => [...found]);
    this.reviewed.clear();
    const seen = new Set(this.#found.flat().map(({ id }) => id));
    for (const { group, labels, prediction } of this.log.entries) {
      const row = rowOfId(group);
      if (this.log.latest(group)) this.reviewed.add(row);
      if (seen.has(group) || !labels || !prediction) continue;
      seen.add(group);
      const post = this.job.phrases[row];
      const known = this.byId.get(group);
      const item =
        known instanceof MentionItem
          ? known
          : new MentionItem(this.log, group, { row, post, labels, prediction });
      this.byId.set(group, item);
      if (item.entry) this.mentions[row].push(item);
    }
    for (const mentions of this.mentions) mentions.sort((a, b) => a.labels.start - b.labels.start);
    this.items = this.mentions.flat();
  }

  /**
   * Predicts words that are to be a mention.
   * @param {number} row
   * @param {{ start: number, end: number }} span
   * @returns {Promise<Prediction>}
   */
  predictSpan(row, { start, end }) {
    const isTaken = this.mentions[row].some(
      ({ status, labels }) =>
        status !== 'removed' && !labels.parts && labels.start === start && labels.end === end,
    );
    if (isTaken) throw new Error('Those words are a mention already.');
    return ask('predict', { text: this.job.phrases[row].slice(start, end) });
  }

  /**
   * @param {number} row
   * @param {{ start: number, end: number }} span
   * @returns {Promise<Change & { group: string }>}
   */
  async newMention(row, span) {
    const prediction = await this.predictSpan(row, span);
    const group = `${row} ${span.start}-${span.end} ${this.log.entries.length}`;
    return { group, decision: 'added', labels: { ...PLAIN_FINDING, ...span }, prediction };
  }

  /**
   * A post's own id where the table has one, and else its number.
   * @param {number} row
   */
  titleOf(row) {
    const { columns, rows } = this.job;
    const column = this.otherColumns.find((at) => ID_COLUMN.test(columns[at].trim()) && rows[row][at]);
    return column === undefined ? `Post ${row + 1}` : `${columns[column]} ${rows[row][column]}`;
  }
}
