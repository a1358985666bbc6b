// Times the whole of `train`, and then scores the model on its validation rows.
import type { Example, TrainOptions } from '../../../../lib/index.js';
import { importBuild } from './library.js';
import { now, peakMegabytes, type Sample, serve } from './protocol.js';

export interface TrainJob extends TrainOptions {
  validation: Example[];
}

export interface AccuracySample extends Sample {
  accuracy: number;
  epochs: number;
}

await serve(async (options: TrainJob): Promise<AccuracySample> => {
  const { train } = await importBuild();
  const start = now();
  // The peer has no phrases to lend.
  await using model = await train({ lend: false, balance: false, ...options });
  return {
    value: now() - start,
    peakMegabytes: peakMegabytes(),
    accuracy: (await model.evaluate(options.validation, { exactMatch: false })).accuracy,
    epochs: Number(model.info.training.epochs),
  };
});
