import { BertmcnError, type Message, sourceOf } from '../errors.js';
import type { SerializedRun } from '../experiments/run/serialize.js';
import type { Progress } from '../progress.js';
import { Model } from '../tasks/normalize/index.js';
import type { WorkerOptions } from './options.js';
import { queueName, type Requirements, type RunReply, type Shard } from './protocol.js';

/** Processes the parts, shards or runs, that arrive on one queue. */
export interface JobHandler<Input = never> {
  queue: string;
  noun: 'shard' | 'run';
  /** Throws if this worker cannot process the part, although another might. */
  accept?(input: Input, signal: AbortSignal): Promise<void>;
  handle(input: Input, signal: AbortSignal): Promise<unknown>;
}

type Streaming = { predictStream(items: never[], options: object): AsyncIterable<unknown> };

export function capabilitiesOf({ model, tagger }: WorkerOptions): Requirements {
  const info = model?.info;
  return { model: info && { task: info.task, modelId: info.modelId }, taggerId: tagger?.info.modelId };
}

function shardHandler(
  model: Streaming,
  requirements: Requirements,
  tagger?: WorkerOptions['tagger'],
): JobHandler<Shard> {
  return {
    queue: queueName(requirements),
    noun: 'shard',
    async handle({ verb, items, options }, signal) {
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

/** Handles experiments' runs. Most workers never get one, so the experiments' code is loaded on first use. */
function runHandler({ device, threads, onProgress }: WorkerOptions): JobHandler<SerializedRun> {
  return {
    queue: queueName({}),
    noun: 'run',
    async accept(run, signal) {
      const { requireSameFiles } = await import('../experiments/run/identity.js');
      await requireSameFiles(run, { signal });
    },
    async handle(serialized, signal): Promise<RunReply> {
      const { execute } = await import('../experiments/run/execute.js');
      const { deserializeRun } = await import('../experiments/run/serialize.js');
      // A warning may quote the data, so it goes to the submitter and not to this worker's log.
      const warnings: Message[] = [];
      const collectWarnings = (event: Progress) =>
        event.type === 'notice' ? warnings.push(sourceOf(event)) : onProgress?.(event);
      const run = await deserializeRun(serialized, signal);
      const result = await execute(run, { device, threads, signal, onProgress: collectWarnings });
      return { result, warnings };
    },
  };
}

export function createHandlers(options: WorkerOptions): JobHandler[] {
  const { model, tagger } = options;
  const capabilities = capabilitiesOf(options);
  return [
    ...(model ? [shardHandler(model, { model: capabilities.model })] : []),
    ...(model && tagger ? [shardHandler(model, capabilities, tagger)] : []),
    runHandler(options),
  ];
}
