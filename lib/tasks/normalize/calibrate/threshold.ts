/** The bound fails for at most this share of calibration sets. */
export const RISK = 0.1;

/** How many thresholds are tried, spread evenly over the answers. */
const STEPS = 100;

export interface Answer {
  confidence: number;
  right: boolean;
}

/** How many answers, all of them right, it takes to show `maxErrorRate`. */
export function minAnswers(maxErrorRate: number): number {
  return Math.ceil(Math.log(RISK) / Math.log(1 - maxErrorRate));
}

/** The chance of at most `errors` among `count` answers, were the true error rate `rate`. */
export function binomialTail(errors: number, count: number, rate: number): number {
  let logTerm = count * Math.log(1 - rate);
  let tail = Math.exp(logTerm);
  for (let made = 1; made <= errors; made++) {
    logTerm += Math.log(((count - made + 1) / made) * (rate / (1 - rate)));
    tail += Math.exp(logTerm);
  }
  return tail;
}

/**
 * The lowest confidence at which the error rate among answers is at most `maxErrorRate`, with probability
 * 1 - `RISK`; `undefined` if none can be shown.
 *
 * Thresholds are tested from strict to lenient by an exact binomial test, stopping at the first failure, so the
 * risk is spent only once. A very strict threshold has too few answers to pass, so the tests start where the
 * confidences alone, without the outcomes, predict the clearest pass.
 */
export function chooseThreshold(answers: Answer[], maxErrorRate: number): number | undefined {
  const sorted = answers.toSorted((a, b) => b.confidence - a.confidence);
  const stride = Math.ceil(sorted.length / STEPS);
  const cuts: { threshold: number; count: number; errors: number; margin: number }[] = [];
  let [errors, expected, nextCount] = [0, 0, minAnswers(maxErrorRate)];
  for (const [index, { confidence, right }] of sorted.entries()) {
    const count = index + 1;
    errors += Number(!right);
    expected += 1 - confidence;
    if (count < nextCount || sorted[count]?.confidence === confidence) continue;
    cuts.push({
      threshold: confidence,
      count,
      errors,
      margin: (maxErrorRate * count - expected) / Math.sqrt(count),
    });
    nextCount = Math.min(count + stride, sorted.length);
  }
  const clearest = Math.max(...cuts.map(({ margin }) => margin));
  let chosen: number | undefined;
  for (const cut of cuts.slice(cuts.findIndex(({ margin }) => margin === clearest))) {
    if (binomialTail(cut.errors, cut.count, maxErrorRate) > RISK) break;
    chosen = cut.threshold;
  }
  return chosen;
}
