import { z } from 'zod';
import {
  type Posts,
  type PostsOptions,
  postsOptionsShape,
  readPosts,
} from '../../../data/annotated/posts.js';
import type { AnnotatedPost } from '../../../data/annotated/types.js';
import { dataError, invalidOption, msg, option } from '../../../errors.js';
import { parseOptions } from '../../../options.js';
import { mapAhead } from '../../../serving/map-ahead.js';
import { Random } from '../../../training/random.js';
import { TrainingRun } from '../../../training/run.js';
import { type LabellingOptions, labellingSchema } from '../../shared/labelling/options.js';
import { sourceSchema } from '../../shared/options.js';
import { MODEL_FOLDER } from '../../shared/store.js';
import { Annotator } from './annotator.js';
import { fitAnnotator } from './fit.js';
import { fillInLabels, withDefaultLabels } from './pseudo-labels.js';
import { loadAnnotator, SHIPPED_ANNOTATOR } from './state.js';
import type { TrainingPost } from './targets.js';

export interface AnnotatorOptions
  extends Omit<LabellingOptions, 'semanticTypes' | 'tokenTable'>,
    PostsOptions {
  task: 'annotate';
  /** A brat folder, a PubTator or JSON Lines file, or an iterable of such paths or of `{ text, mentions }`. */
  data: Posts;
  /** More of them, which pick the epoch and are never learnt. */
  validation?: Posts;
  /** The folder of a saved annotator to go on from. Default: the shipped one. */
  annotator?: string;
  /** Starts a new annotator from this encoder instead, which takes thousands of posts. */
  encoder?: string;
  /** Default 3. */
  epochs?: number;
  /** Default 8. */
  batchSize?: number;
  /** The length of the windows in which a text is read. Default 192. */
  maxTokens?: number;
}

const postsSchema = sourceSchema<Posts>('{ text, mentions }');
export const annotatorSchema = labellingSchema.omit({ semanticTypes: true, tokenTable: true }).extend({
  task: z.literal('annotate'),
  data: postsSchema,
  validation: postsSchema.optional(),
  annotator: z.string().min(1).optional(),
  ...postsOptionsShape,
});

const POSTS_AHEAD = 16;
const FINE_TUNING = { epochs: 3, batchSize: 8, learningRate: 5e-5, headLearningRate: 2e-4 };

async function withPseudoLabels(
  posts: AnnotatedPost[],
  folder: string,
  options: AnnotatorOptions,
): Promise<TrainingPost[]> {
  await using annotator = new Annotator(await loadAnnotator(folder, 'fp32', options));
  const marksDrugs = posts.some(({ mentions }) => mentions.some(({ kind }) => kind === 'drug'));
  const fill = (post: AnnotatedPost) => fillInLabels(post, annotator, { marksDrugs, signal: options.signal });
  const filled: TrainingPost[] = [];
  for await (const post of mapAhead(posts, fill, POSTS_AHEAD, options.signal)) filled.push(post);
  return filled;
}

export async function trainAnnotator(given: AnnotatorOptions): Promise<Annotator> {
  const parsed = parseOptions('train', annotatorSchema, given);
  const { encoder, annotator = SHIPPED_ANNOTATOR, holdout = 0, seed = 1 } = parsed;
  if (encoder && parsed.annotator)
    throw invalidOption(
      'train',
      'encoder',
      msg`it starts a new annotator, and ${option('annotator')} goes on from one. Give one of them.`,
    );
  const unset = Object.entries(encoder ? {} : FINE_TUNING).filter(
    ([name]) => Object(parsed)[name] === undefined,
  );
  const run = await TrainingRun.open({ ...parsed, ...Object.fromEntries(unset) }, MODEL_FOLDER);
  const all = await readPosts(parsed.data, run.options);
  if (all.every(({ mentions }) => mentions.length === 0))
    throw dataError(
      all[0].source,
      undefined,
      'no post has a mention, so there is nothing to learn. Check the format.',
    );
  const validation = parsed.validation
    ? await readPosts(parsed.validation, run.options)
    : new Random(seed, 'holdout').sample(all, Math.floor(holdout * all.length));
  const heldOut = new Set(validation);
  const prepare = async (some: AnnotatedPost[]) => {
    const posts = some.map(({ text, mentions }) => ({ text, mentions }));
    return encoder || posts.length === 0
      ? posts.map(withDefaultLabels)
      : withPseudoLabels(posts, annotator, run.options);
  };
  const plan = {
    start: encoder ? { encoder } : { annotator },
    training: await prepare(all.filter((post) => !heldOut.has(post))),
    validation: await prepare(validation),
  };
  return new Annotator(await fitAnnotator(run, plan));
}
