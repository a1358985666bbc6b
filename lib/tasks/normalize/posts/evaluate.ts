import { z } from 'zod';
import {
  type PlacedPost,
  type Posts,
  type PostsOptions,
  postsOptionsShape,
  readPosts,
} from '../../../data/annotated/posts.js';
import { parseOptions, progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Terminology } from '../../../terminology/terminology.js';
import {
  type AnnotateOptions,
  annotateSchema,
  type FoundMention,
  type PostEvaluation,
  scorePosts,
} from '../../annotate/index.js';

export interface EvaluatePostsOptions extends AnnotateOptions, PostsOptions, ProgressOptions {
  /** Reads the data as annotated posts, whatever it looks like. With a path, it also tells TypeScript the result. */
  task?: 'annotate';
}

export const evaluatePostsSchema = annotateSchema.extend({
  task: z.literal('annotate').optional(),
  ...postsOptionsShape,
  ...progressOptionsShape,
});

/** A model's `annotate`, with options that have been checked. */
export type Annotate = (
  texts: string[],
  options: z.output<typeof annotateSchema>,
) => Promise<FoundMention[][]>;

/** Posts between two progress events. */
const STEP = 32;

function withoutUnread(mentions: FoundMention[]): FoundMention[] {
  const read = mentions.filter(({ unsupportedLanguage }) => !unsupportedLanguage);
  if (read.length === mentions.length) return mentions;
  return read.map((mention) => ({
    ...mention,
    drugs: mention.drugs.map((drug) => read.indexOf(mentions[drug])),
  }));
}

export async function annotatePosts(
  posts: PlacedPost[],
  annotate: Annotate,
  options: z.output<typeof evaluatePostsSchema>,
): Promise<FoundMention[][]> {
  const found: FoundMention[][] = [];
  while (found.length < posts.length) {
    const texts = posts.slice(found.length, found.length + STEP).map(({ text }) => text);
    // A passage that was not read is no mention.
    for (const mentions of await annotate(texts, options)) found.push(withoutUnread(mentions));
    options.onProgress?.({
      type: 'encode',
      stage: 'evaluate',
      unit: 'posts',
      done: found.length,
      total: posts.length,
    });
  }
  return found;
}

export async function evaluatePosts(
  terminology: Terminology,
  annotate: Annotate,
  data: Posts,
  options: unknown,
): Promise<PostEvaluation> {
  const parsed = parseOptions('evaluate', evaluatePostsSchema, options);
  const posts = await readPosts(data, parsed);
  return scorePosts(posts, await annotatePosts(posts, annotate, parsed), {
    terminology,
    kinds: parsed.kinds,
  });
}
