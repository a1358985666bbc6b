// Times a run of training steps, and scales it to one epoch.
import type { TrainOptions } from '../../../../lib/index.js';
import { importBuild } from './library.js';
import { now, peakMegabytes, type Sample, serve } from './protocol.js';

export interface EpochJob {
  options: TrainOptions;
  /** In steps. The skipped ones are the warm-up. */
  window: { skipped: number; timed: number };
}

/** The peer trains every weight and a linear head on each row, with no validation. */
const LIKE_THE_PEER = {
  head: 'classifier',
  highway: false,
  freeze: false,
  mergeRepeats: false,
  holdout: 0,
  lend: false,
} as const;

await serve(async ({ options, window: { skipped, timed } }: EpochJob): Promise<Sample> => {
  const launched = now();
  const { train } = await importBuild();
  const finished = new AbortController();
  const ends: number[] = [];
  let stepsPerEpoch = 0;
  await train({
    ...LIKE_THE_PEER,
    ...options,
    signal: finished.signal,
    onProgress(event) {
      if (event.type !== 'step') return;
      ends[event.done] = now();
      stepsPerEpoch = event.total / event.epochs;
      if (event.done === skipped + timed) finished.abort();
    },
  }).catch((error: unknown) => {
    if (!finished.signal.aborted) throw error;
  });
  return {
    value: ((ends[skipped + timed] - ends[skipped]) / timed) * stepsPerEpoch,
    loadSeconds: ends[1] - launched,
    peakMegabytes: peakMegabytes(),
  };
});
