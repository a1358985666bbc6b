// The threshold that `calibrate` sets on whole posts: how it is stored, and how `annotate` applies it.

import { z } from 'zod';
import { PRECISIONS } from '../../../model/precision.js';
import type { Precision } from '../../../model/types.js';
import type { FoundMention } from '../../annotate/index.js';

/** What `calibrate` measured on annotated posts. */
export interface PostCalibration {
  /** The bound on the share of coded mentions that have a wrong code, or are no mention. */
  maxErrorRate: number;
  /**
   * A mention whose `confidence` times `spanConfidence` is below this is `unsure`. It is `null` if the bound could not
   * be shown, and then every mention is.
   */
  minScore: number | null;
  posts: number;
  /** The mentions that were found in them. */
  mentions: number;
  /** On those mentions, at `minScore`. */
  coverage: number;
  errorRate: number | null;
  precision: Precision;
  /** Whether the model has changed since, or runs at another precision. Call `calibrate` again. */
  stale: boolean;
}

const share = z.number().min(0).max(1);

export const postCalibrationSchema = z.object({
  maxErrorRate: share,
  minScore: share.nullable(),
  posts: z.int(),
  mentions: z.int(),
  coverage: share,
  errorRate: share.nullable(),
  precision: z.enum(PRECISIONS),
  stale: z.boolean(),
}) satisfies z.ZodType<PostCalibration>;

export function stalePosts(calibration: PostCalibration | undefined): PostCalibration | undefined {
  return calibration && { ...calibration, stale: true };
}

export function scoreOf({ confidence, spanConfidence }: FoundMention): number {
  return Math.min(1, confidence * spanConfidence);
}

/** Takes the code from each mention that scores too low. Its candidates stay. */
export function withholdDoubtful(mentions: FoundMention[], { minScore }: PostCalibration): FoundMention[] {
  return mentions.map((mention) => {
    if (minScore !== null && scoreOf(mention) >= minScore) return mention;
    const { concept, status, preferredTerm } = mention;
    return {
      ...mention,
      status: concept ? 'unsure' : status,
      concept: null,
      ...(preferredTerm && { preferredTerm: { ...preferredTerm, concept: null } }),
    };
  });
}
