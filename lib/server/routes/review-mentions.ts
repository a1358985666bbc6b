// Reads the mentions that posts come with, so that the review page can carry on from them.
import { z } from 'zod';
import type { Place } from '../../data/annotated/drafts.js';
import { TypeMap } from '../../data/annotated/mention-types.js';
import { draftOfItem } from '../../data/annotated/post-items.js';
import type { Collector } from '../../data/annotated/types.js';
import { dataError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import { SERVER_LIMITS } from '../../limits.js';
import { route } from '../route.js';
import { predictionSchema } from '../schemas.js';

/** What a mention may have beside its labels, if a model found it or a person decided it on the page. */
const extrasSchema = z.object({
  expanded: z.string().optional().catch(undefined),
  watched: z.boolean().optional().catch(undefined),
  reviewer: z.string().optional().catch(undefined),
  unsupportedLanguage: z.boolean().optional().catch(undefined),
  spanConfidence: z.number().optional().catch(undefined),
});
const answerSchema = predictionSchema.strip();
const postSchema = z.strictObject({ text: z.string(), mentions: z.string().describe('An array, as JSON') });
type Post = z.output<typeof postSchema>;

function parseList(json: string, { source, line }: Place): unknown[] {
  if (!json.startsWith('['))
    throw dataError(source, line, 'the post has no list of mentions. Give [] for a post with none.');
  try {
    return JSON.parse(json);
  } catch {
    throw dataError(source, line, 'the mentions are not valid JSON.');
  }
}

/** A post's findings and drugs, checked as `train` checks them. A code with no model's answer beside it is a person's. */
function readMentions({ text, mentions: json }: Post, place: Place, collector: Collector) {
  const given = parseList(json, place);
  const { mentions } = draftOfItem({ text, mentions: given }, place, new TypeMap(), collector);
  const kept = mentions.filter(({ kind }) => kind);
  if (kept.length < mentions.length)
    collector.warn(place.source, place.line, 'mentions that are neither findings nor drugs are left out');
  return mentions.flatMap(({ concept, drugs, isDose, ...labels }, at) => {
    if (!labels.kind) return [];
    const { reviewer, ...extras } = extrasSchema.parse(given[at]);
    const answer = answerSchema.safeParse(given[at]).data;
    const ids = answer || concept === undefined ? undefined : [concept ?? []].flat();
    const concepts = ids?.map((id) => ({ id, name: id }));
    return {
      phrase: extras.expanded ?? text.slice(labels.start, labels.end),
      answer,
      rest: {
        ...labels,
        ...extras,
        drugs: drugs?.map((drug) => kept.indexOf(drug)),
        imported: concepts || reviewer ? { reviewer: reviewer ?? '', concepts } : undefined,
      },
    };
  });
}

export const reviewMentionsRoute = route({
  method: 'POST',
  url: '/review/mentions',
  name: 'readMentions',
  summary: "For the review page: checks posts' mentions, and gives candidates to those that have none",
  access: 'queued',
  bodyLimit: 6 * SERVER_LIMITS.reviewBytes,
  input: z.strictObject({
    name: z.string().min(1).max(255),
    posts: z.array(postSchema),
  }),
  output: z.strictObject({
    mentions: z.array(z.array(predictionSchema.loose())),
    notices: z.array(z.string()),
  }),
  async handle({ name, posts }, { model, signal, reserve }) {
    reserve(Infinity);
    const notices = new Map<string, string>();
    const collector: Collector = {
      add() {},
      warn: (file, line, cause) => notices.set(cause, notices.get(cause) ?? `${file}:${line}: ${cause}.`),
    };
    const read: ReturnType<typeof readMentions>[] = [];
    const readPost = (post: Post, at: number) =>
      read.push(readMentions(post, { source: name, line: at + 1 }, collector));
    await forEachPaced(posts, readPost, signal);
    const phrases = [...new Set(read.flat().flatMap(({ answer, phrase }) => (answer ? [] : phrase)))];
    const predictions = new Map((await model().predict(phrases, { signal })).map((one) => [one.text, one]));
    const mentions = read.map((post) =>
      post.map(({ phrase, answer, rest }) => ({ ...(answer ?? predictions.get(phrase)), ...rest })),
    );
    return { mentions, notices: [...notices.values()] };
  },
});
