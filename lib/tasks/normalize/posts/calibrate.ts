import { type Posts, readPosts } from '../../../data/annotated/posts.js';
import { listFirst } from '../../../data/strings.js';
import { dataError, invalidCall, msg, option } from '../../../errors.js';
import { inform, warn } from '../../../io/notices.js';
import { forEachPaced } from '../../../io/pace.js';
import { parseOptions } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import { Comparison, ExpectedCodes, isCoded, kindsWhere } from '../../annotate/index.js';
import { maxErrorRateSchema } from '../../shared/options.js';
import { percent } from '../calibrate/calibrate.js';
import { type Answer, chooseThreshold, minAnswers, RISK } from '../calibrate/threshold.js';
import { calibrationOf, type ModelState } from '../state.js';
import { type PostCalibration, scoreOf } from './calibration.js';
import { type Annotate, annotatePosts, type EvaluatePostsOptions, evaluatePostsSchema } from './evaluate.js';

/** The bound holds for calls of `annotate` that have the same options. */
export interface CalibratePostsOptions extends Omit<EvaluatePostsOptions, 'minConfidence'> {
  /** At most this share of coded mentions may have a wrong code, or be no mention. Default: the model's own. */
  maxErrorRate?: number;
}

const calibratePostsSchema = evaluatePostsSchema
  .omit({ minConfidence: true })
  .extend({ maxErrorRate: maxErrorRateSchema });

function report(
  { maxErrorRate, minScore, posts, mentions, coverage }: PostCalibration,
  options: ProgressOptions,
) {
  const bound = `at most ${percent(maxErrorRate)} errors with ${100 * (1 - RISK)}% confidence`;
  if (minScore === null) {
    const cause = `${mentions} mentions are too few, or the model is too often wrong on them, to show ${bound}.`;
    const remedy = msg`Annotate more posts, or raise ${option('maxErrorRate')}.`;
    return warn(options, msg`${cause} Every mention will be 'unsure'. ${remedy}`);
  }
  const effect = `It codes ${percent(coverage)} of the ${mentions} mentions found in ${posts} posts.`;
  inform(options, `A score of ${minScore.toFixed(3)} gives ${bound}. ${effect}`);
}

/** Finds the lowest score at which the coded mentions keep the bound. `annotate` must not apply an earlier one. */
export async function calibratePosts(
  state: ModelState,
  annotate: Annotate,
  data: Posts,
  options: unknown,
): Promise<PostCalibration> {
  const parsed = parseOptions('calibrate', calibratePostsSchema, options);
  const maxErrorRate =
    parsed.maxErrorRate ?? state.postCalibration?.maxErrorRate ?? calibrationOf(state)?.maxErrorRate;
  if (maxErrorRate === undefined)
    throw invalidCall('calibrate', msg`annotated posts need ${option('maxErrorRate')}, such as 0.1.`);
  const posts = await readPosts(data, parsed);
  const source = typeof data === 'string' ? data : 'the posts';
  const coded = posts.flatMap(({ mentions }) => mentions.filter(({ concept }) => concept)).length;
  if (coded < minAnswers(maxErrorRate)) {
    const cause = msg`${coded} mentions with a code are too few to show ${option('maxErrorRate')} ${maxErrorRate}`;
    const need = `that takes at least ${minAnswers(maxErrorRate)}, and several hundred to answer much`;
    throw dataError(source, undefined, msg`${cause}: ${need}. Give more mentions their codes.`);
  }

  const found = await annotatePosts(posts, annotate, parsed);
  const [kinds, codes] = [kindsWhere(posts, isCoded), new ExpectedCodes(state.catalog.terminology)];
  const answers: Answer[] = [];
  let mentions = 0;
  await forEachPaced(posts, (post, at) => {
    for (const { found: mention, ids } of new Comparison(post, found[at]).rightCodes(kinds, codes)) {
      mentions++;
      if (mention.concept)
        answers.push({ confidence: scoreOf(mention), right: ids.includes(mention.concept.id) });
    }
  });
  if (codes.unknown.size > 0) {
    const cause = `the model lacks ${codes.unknown.size} of the concepts (${listFirst(codes.unknown, 3)})`;
    warn(parsed, `${source}: ${cause}. Their mentions count as errors.`);
  }
  const unmeasured = found.flat().find(({ kind, concept }) => concept && !kinds.includes(kind));
  if (unmeasured)
    warn(parsed, `${source}: no ${unmeasured.kind} has a code, so the bound does not cover them.`);

  const minScore = chooseThreshold(answers, maxErrorRate) ?? null;
  const given = answers.filter(({ confidence }) => confidence >= (minScore ?? Infinity));
  const calibration = {
    maxErrorRate,
    minScore,
    posts: posts.length,
    mentions,
    coverage: given.length / Math.max(1, mentions),
    errorRate: given.length > 0 ? given.filter(({ right }) => !right).length / given.length : null,
    precision: state.precision,
    stale: false,
  };
  report(calibration, parsed);
  return calibration;
}
