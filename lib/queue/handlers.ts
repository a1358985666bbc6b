import { BertmcnError, type Message, sourceOf } from '../errors.js';
import type { SerializedRun } from '../experiments/run/serialize.js';
import type { Progress } from '../progress.js';
import { Model, Predictor } from '../tasks/normalize/index.js';
import type { WorkerOptions } from './options.js';
import { queueName, type Requirements, type RunReply, type Shard } from './protocol.js';
import { traitsOf } from './traits.js';

/** Processes the parts, shards or runs, that arrive on one queue. */
export interface JobHandler<Input = never> {
  queue: string;
  noun: 'shard' | 'run';
  /** Throws if this worker cannot process the part, although another might. */
  accept?(input: Input, signal: AbortSignal): Promise<void>;
  handle(input: Input, signal: AbortSignal): Promise<unknown>;
}

type Streaming = { predictStream(items: never[], options: object): AsyncIterable<unknown> };

export function capabilitiesOf({ model, tagger, annotator }: WorkerOptions): Requirements {
  const info = model?.info;
  return {
    model: info && { task: info.task, modelId: info.modelId },
    taggerId: tagger?.info.modelId,
    annotatorId: annotator?.info.modelId,
  };
}

function shardHandler(
  model: NonNullable<WorkerOptions['model']>,
  finders: Pick<WorkerOptions, 'tagger' | 'annotator'>,
): JobHandler<Shard> {
  const streaming: Streaming = model;
  return {
    queue: queueName(capabilitiesOf({ model, ...finders })),
    noun: 'shard',
    async handle({ verb, items, options }, signal) {
      if (verb === 'traits' && model instanceof Predictor) return [traitsOf(model)];
      if (verb === 'annotate') {
        if (model instanceof Model)
          return model.annotate(items as string[], { ...options, ...finders, signal });
        throw new BertmcnError('INVALID_OPTION', 'A TorchScript model cannot annotate. Use a saved model.');
      }
      const results = [];
      for await (const result of streaming.predictStream(items as never[], { ...options, signal }))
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
  const { model, tagger, annotator } = options;
  // A job may name the tagger, the annotator, both or neither, and each choice has a queue.
  const choices = [
    {},
    tagger && { tagger },
    annotator && { annotator },
    tagger && annotator && { tagger, annotator },
  ];
  return [
    ...choices.flatMap((finders) => (model && finders ? shardHandler(model, finders) : [])),
    runHandler(options),
  ];
}
