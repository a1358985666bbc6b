import { z } from 'zod';
import { dataError, msg } from '../../errors.js';
import { inform } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import { requireDocumentLength } from '../../limits.js';
import type { ProgressOptions } from '../../progress.js';
import { meansNoConcept } from '../ids.js';
import { BratCorpus } from './brat-post.js';
import { type Draft, type DraftMention, finishPost, type Place } from './drafts.js';
import { type AnnotatedOptions, annotatedOptionsShape, readSources } from './index.js';
import { MENTION_TYPES, type MentionType } from './labels.js';
import { TypeMap } from './mention-types.js';
import { draftOfItem } from './post-items.js';
import type { AnnotatedPost, AnnotatedText, Posts } from './types.js';

export { holdsPosts, peekPosts } from './holds-posts.js';
export type { Posts };

/** A post with its file and line. Its mentions are sorted, distinct and trimmed, and each has a `kind`. */
export type PlacedPost = AnnotatedPost & Place;

export interface PostsOptions extends AnnotatedOptions {
  /** What your entity types are, where that is not the usual: `{ Complaint: 'finding', Chemical: 'ignore' }`. */
  mentionTypes?: Record<string, MentionType>;
}

export const postsOptionsShape = {
  ...annotatedOptionsShape,
  mentionTypes: z.record(z.string().min(1), z.enum(MENTION_TYPES)).optional(),
};

function draftOfEntity(entity: AnnotatedText['entities'][number], types: TypeMap): DraftMention {
  const { start, end, type, ids } = entity;
  if (!ids) return { start, end, ...types.labelsOf(type) };
  // In NCBI-disease, a Modifier is a disease that qualifies another noun. -1 is PubTator's "no concept".
  const labels = types.labelsOf(type, type === 'Modifier' ? 'finding' : undefined);
  const concept = ids.split(/[\s|+,;]+/).filter((id) => id !== '' && id !== '-1' && !meansNoConcept(id));
  return { start, end, ...labels, concept };
}

/** Reads posts with their findings and drugs, from any format that `readAnnotated` reads, and checks every mention. */
export async function readPosts(
  source: Posts,
  options: PostsOptions & ProgressOptions = {},
): Promise<PlacedPost[]> {
  const types = new TypeMap(options.mentionTypes);
  const brat = new BratCorpus(types);
  const drafts: Draft[] = [];
  function keep(draft: Draft): void {
    requireDocumentLength(draft.text, `${draft.source}:${draft.line}: the text`);
    if (draft.text.trim() !== '') drafts.push(draft);
  }
  const name = await readSources(source, options, {
    listName: 'mentions',
    add: ({ entities, ...rest }) =>
      keep({ ...rest, mentions: entities.map((entity) => draftOfEntity(entity, types)) }),
    addItem: (value, source, line, collector) => keep(draftOfItem(value, { source, line }, types, collector)),
    readBrat: async (file, textFile, collector) => keep(await brat.read(file, textFile, collector)),
  });
  if (drafts.length === 0)
    throw dataError(name, undefined, 'found no annotated post. Give brat, PubTator or JSON Lines.');
  brat.fillDefaults();
  const posts: PlacedPost[] = [];
  await forEachPaced(drafts, (draft) => posts.push(finishPost(draft)), options.signal);
  const ignored = types.summary();
  if (ignored && posts.every(({ mentions }) => mentions.length === 0))
    throw dataError(name, undefined, msg`found no finding or drug, and ${ignored}`);
  if (ignored) inform(options, msg`${name}: ${ignored}`);
  return posts;
}
