import { BertmcnError } from '../errors.js';
import type { ExperimentOptions } from '../experiments/experiment.js';
import type { ExperimentReport } from '../experiments/report/summary.js';
import type { Runner } from '../experiments/run/scheduler.js';
import { warn } from '../io/notices.js';
import type { DeviceOptions } from '../model/device.js';
import { parseOptions } from '../options.js';
import { Job } from './job.js';
import { addressOf, type QueueOptions, queueShape } from './options.js';
import type { RunReply } from './protocol.js';

export interface ExperimentOnWorkersOptions
  extends Omit<ExperimentOptions, keyof DeviceOptions>,
    QueueOptions {}

/**
 * `experiment`, with its runs shared out among workers. They are sent the rows and the concepts, and a worker whose
 * encoder, word vectors or token table differ from those here takes no run. The results are stored here.
 *
 * @example
 * const report = await experimentOnWorkers({ dataSets: [{ data: 'labelled.csv' }], output: 'results', redis });
 */
export async function experimentOnWorkers(options: ExperimentOnWorkersOptions): Promise<ExperimentReport> {
  // The reports' plotting code is slow to load, and workers have no use for it.
  const { runExperiment, experimentSchema } = await import('../experiments/experiment.js');
  const { serializeRun } = await import('../experiments/run/serialize.js');
  const schema = experimentSchema.omit({ device: true, threads: true }).extend(queueShape);
  const { redis, wait, ...parsed } = parseOptions('experimentOnWorkers', schema, options);
  addressOf(redis);
  let opened: Promise<Job> | undefined;
  let hasEnded = false;
  const runner: Runner = {
    concurrency: Infinity,
    async execute(run, { name, onStart, onProgress }) {
      if (hasEnded) throw new BertmcnError('DISPOSED', 'The experiment has ended.');
      opened ??= Job.open({}, { redis, wait, signal: parsed.signal, onProgress: parsed.onProgress });
      const job = await opened;
      const readResult = await job.submit<RunReply>({
        name,
        input: () => serializeRun(run),
        onSent: onStart,
      });
      const { result, warnings } = await readResult();
      for (const message of warnings) warn({ onProgress }, message);
      return result;
    },
  };
  try {
    return await runExperiment(parsed, runner);
  } finally {
    hasEnded = true;
    await (await opened?.catch(() => undefined))?.[Symbol.asyncDispose]();
  }
}
