import type { Precision, Prediction } from '../../../../lib/index.js';
import { importBuild } from './library.js';
import { serve } from './protocol.js';
import { measureThroughput, type ThroughputJob } from './throughput.js';

export interface PredictJob extends ThroughputJob {
  model: string;
  precision: Precision;
  exactSearch?: boolean;
  /** This many callers each ask for one phrase at a time. Without it, one call takes them all. */
  callers?: number;
}

const OPTIONS = { exactMatch: false };

await serve((job: PredictJob) =>
  measureThroughput(job, async () => {
    const { precision, threads, callers, exactSearch } = job;
    const model = await (await importBuild()).load(job.model, {
      device: 'cpu',
      precision,
      threads,
      cache: 0,
      exactSearch,
    });
    return {
      embed: (phrases) => model.embed(phrases),
      async predict(phrases) {
        if (!callers) return model.predict(phrases, OPTIONS);
        const predictions: Prediction[] = [];
        const waiting = phrases.entries();
        const call = async () => {
          for (const [place, phrase] of waiting) predictions[place] = await model.predict(phrase, OPTIONS);
        };
        await Promise.all(Array.from({ length: callers }, call));
        return predictions;
      },
    };
  }),
);
