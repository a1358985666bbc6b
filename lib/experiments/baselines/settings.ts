import { invalidCall } from '../../errors.js';
import { DEFAULT_ENCODER } from '../../tasks/index.js';
import { resolveStepOptions } from '../../training/options.js';
import type { Baseline, RunOptions } from '../study/run-options.js';

/** The options that a baseline reads. It ignores `train`'s others, so that one study can hold both. */
export type BaselineSettings = Defaults &
  ReturnType<typeof resolveStepOptions> &
  Required<Pick<RunOptions, 'tfidf' | 'mergeRepeats' | 'patience'>> & {
    baseline: Baseline;
    /** Set only where it is used: for its word table, or by `bert`. */
    encoder?: string;
    vectors?: string;
  } & Pick<RunOptions, 'casing' | 'pooling' | 'highway' | 'freeze' | 'mixedPrecision'>;

type Defaults = Record<'epochs' | 'learningRate' | 'headLearningRate' | 'maxTokens', number>;

/** `learningRate` is that of the word vectors, or of BERT. `maxTokens` counts words, characters or word pieces. */
const DEFAULTS: Record<Baseline, Defaults> = {
  dnorm: { epochs: 10, learningRate: 0, headLearningRate: 3e-2, maxTokens: 64 },
  logistic: { epochs: 15, learningRate: 0, headLearningRate: 3e-2, maxTokens: 8 },
  cnn: { epochs: 20, learningRate: 1e-3, headLearningRate: 3e-3, maxTokens: 32 },
  'char-cnn': { epochs: 20, learningRate: 1e-2, headLearningRate: 3e-3, maxTokens: 128 },
  gru: { epochs: 20, learningRate: 1e-3, headLearningRate: 3e-3, maxTokens: 32 },
  bert: { epochs: 6, learningRate: 1e-4, headLearningRate: 3e-3, maxTokens: 64 },
};

const WORD_VECTOR_BASELINES: Baseline[] = ['logistic', 'cnn', 'gru'];

export function resolveBaselineOptions(
  options: Omit<RunOptions, 'terminology' | 'overrides'> & { baseline: Baseline },
): BaselineSettings {
  const { baseline, tfidf = false, vectors, encoder = DEFAULT_ENCODER, casing } = options;
  if (baseline === 'dnorm' && tfidf)
    throw invalidCall('experiment', 'dnorm has no classifier to give tfidf to. Leave it out.', 'tfidf');
  if (options.epochs === 0) throw invalidCall('experiment', 'a baseline needs at least one epoch.', 'epochs');
  const defaults = DEFAULTS[baseline];
  const { pooling = 'cls', highway = false, freeze = false, mixedPrecision = true } = options;
  return {
    baseline,
    tfidf,
    epochs: options.epochs ?? defaults.epochs,
    learningRate: options.learningRate ?? defaults.learningRate,
    headLearningRate: options.headLearningRate ?? defaults.headLearningRate,
    ...resolveStepOptions(options),
    mergeRepeats: options.mergeRepeats ?? true,
    patience: options.patience ?? 3,
    maxTokens: options.maxTokens ?? defaults.maxTokens,
    ...(WORD_VECTOR_BASELINES.includes(baseline) && (vectors ? { vectors } : { encoder, casing })),
    ...(baseline === 'bert' && { encoder, casing, pooling, highway, freeze, mixedPrecision }),
  };
}
