// Posts as JSON Lines, in the form that `annotate` writes, and that `evaluate` and `train` read.

/** @import { MentionItem } from './mention-item.js' */
/** @import { PostReview } from './post-review.js' */

/** @param {MentionItem} mention */
function codesOf({ status, concepts, prediction }) {
  if (status !== 'reviewed') return prediction;
  const concept = concepts.length > 1 ? concepts.map(({ id }) => id) : (concepts[0] ?? null);
  return { status, concept, modelId: prediction.modelId };
}

/**
 * @param {MentionItem} mention
 * @param {MentionItem[]} all The post's mentions that are written.
 */
function mentionJson(mention, all) {
  const { labels, post, watched, entry } = mention;
  const drugs = labels.drugs?.map((id) =>
    all.findIndex((one) => one.id === id && one.labels.kind === 'drug'),
  );
  return {
    ...codesOf(mention),
    text: post.slice(labels.start, labels.end),
    ...labels,
    drugs: drugs?.filter((index) => index >= 0),
    watched,
    reviewer: entry?.reviewer,
  };
}

/**
 * @param {PostReview} review
 * @param {'corrected' | 'all'} which A post that nobody has read is no label, so `corrected` leaves it out.
 */
export function postLines(review, which) {
  const { job, log, otherColumns } = review;
  const rows = [...job.rows.keys()].filter((row) => which === 'all' || review.reviewed.has(row));
  return rows.map((row) => {
    /** @param {MentionItem} mention A passage in another language is none, until a person gives it a code. */
    const isMention = ({ prediction, concepts }) => !prediction.unsupportedLanguage || concepts.length > 0;
    const mentions = review.mentions[row].filter(
      (mention) =>
        mention.status !== 'removed' && (isMention(mention) || (which === 'all' && mention.waiting)),
    );
    const entries = [log.latest(String(row)), ...review.mentions[row].map(({ entry }) => entry)];
    const post = {
      fields: Object.fromEntries(otherColumns.map((column) => [job.columns[column], job.rows[row][column]])),
      text: job.phrases[row],
      reviewer: entries.find((entry) => entry?.reviewer)?.reviewer,
      mentions: mentions.map((mention) => mentionJson(mention, mentions)),
    };
    return `${JSON.stringify(post)}\n`;
  });
}
