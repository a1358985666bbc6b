// Our contestant in prediction: indexes the concepts' names, and times bulk passes over the phrases.
import type { LoadOptions, TrainOptions } from '../../lib/index.js';
import { importBuild } from '../bench/speed/contestants/library.js';
import { serve } from '../bench/speed/contestants/protocol.js';
import { measureThroughput, type ThroughputJob } from '../bench/speed/contestants/throughput.js';

export interface PredictJob extends ThroughputJob {
  index: TrainOptions & { output: string };
  load: LoadOptions & { task: 'normalize' };
}

await serve((job: PredictJob) =>
  measureThroughput(job, async () => {
    const { load, train } = await importBuild();
    await (await train(job.index)).dispose();
    const model = await load(job.index.output, job.load);
    return {
      embed: (phrases) => model.embed(phrases),
      predict: (phrases) => model.predict(phrases, { exactMatch: false }),
    };
  }),
);
