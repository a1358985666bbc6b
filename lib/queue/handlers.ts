// The work that a worker can do.

import { BertmcnError } from '../errors.js';
import type { ShippedRun } from '../experiments/serialize.js';
import type { Progress } from '../progress.js';
import { Model } from '../tasks/normalize/model.js';
import type { Trade } from './consumer.js';
import { type Needs, queueName, type RunReply, type Shard } from './protocol.js';
import type { WorkerOptions } from './worker.js';

type Streaming = { predictStream(items: never[], options: object): AsyncIterable<unknown> };

export function equipmentOf({ model, tagger }: WorkerOptions): Needs {
  const info = model?.info;
  return {
    model: info && { task: info.task, modelId: info.modelId },
    taggerId: tagger?.info.modelId,
  };
}

function shardTrade(model: Streaming, needs: Needs, tagger?: WorkerOptions['tagger']): Trade<Shard> {
  return {
    queue: queueName(needs),
    noun: 'shard',
    async perform({ verb, items, options }, signal) {
      if (verb === 'annotate') {
        if (model instanceof Model) return model.annotate(items as string[], { ...options, tagger, signal });
        throw new BertmcnError('INVALID_OPTION', 'A TorchScript model cannot annotate. Use a saved model.');
      }
      const results = [];
      for await (const result of model.predictStream(items as never[], { ...options, signal }))
        results.push(result);
      return results;
    },
  };
}

/** Most workers never get a run, so the code for them loads with the first. */
function runTrade({ device, threads, onProgress }: WorkerOptions): Trade<ShippedRun> {
  return {
    queue: queueName({}),
    noun: 'run',
    async accept(run, signal) {
      const { requireSameFiles } = await import('../experiments/run.js');
      await requireSameFiles(run, { signal });
    },
    async perform(shipped, signal): Promise<RunReply> {
      const [{ execute }, { unshipRun }] = await Promise.all([
        import('../experiments/run.js'),
        import('../experiments/serialize.js'),
      ]);
      // A warning may quote the data, so it goes to the submitter and not to this worker's log.
      const warnings: string[] = [];
      const sort = (event: Progress) =>
        event.type === 'notice' ? warnings.push(event.message) : onProgress?.(event);
      const run = await unshipRun(shipped, signal);
      return { result: await execute(run, { device, threads, signal, onProgress: sort }), warnings };
    },
  };
}

export function tradesOf(options: WorkerOptions): Trade[] {
  const { model, tagger } = options;
  const equipment = equipmentOf(options);
  return [
    ...(model ? [shardTrade(model, { model: equipment.model })] : []),
    ...(model && tagger ? [shardTrade(model, equipment, tagger)] : []),
    runTrade(options),
  ];
}
