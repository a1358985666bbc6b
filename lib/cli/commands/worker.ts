import { once } from 'node:events';
import { load } from '../../index.js';
import { startWorker } from '../../queue/index.js';
import { addressOf } from '../../queue/options.js';
import { type Context, split, wrongCall } from '../context.js';
import { openLabeller } from '../labellers.js';
import { flagOf } from '../messages.js';
import { DEVICE_FLAGS, labellerTask, openPredictor, type PredictorFlags, withSetup } from '../models.js';

type WorkerFlags = PredictorFlags & { redis?: string; tagger?: string };

async function openAny(context: Context, path: string, flags: PredictorFlags) {
  const task = await labellerTask(path);
  return task
    ? (await openLabeller(context, path, task, flags, [])).model
    : openPredictor(context, path, flags);
}

export async function workerCommand(context: Context, path: string | undefined, flags: WorkerFlags) {
  const { redis, tagger: taggerPath, ...modelFlags } = flags;
  const { signal = new AbortController().signal, onProgress } = context.progress;
  const [device, others] = split(flags, DEVICE_FLAGS);
  const stray = Object.keys(others).find((name) => name !== 'redis');
  if (path === undefined && stray) throw wrongCall(`${flagOf(stray)} goes with a model. Name one.`);
  addressOf(redis);

  await using model = path === undefined ? undefined : await openAny(context, path, modelFlags);
  await using tagger =
    taggerPath === undefined
      ? undefined
      : await load(taggerPath, { task: 'tag', ...device, precision: flags.precision, ...context.progress });
  await using _ = await withSetup(context, () =>
    startWorker({ redis, model, tagger, ...device, onProgress }),
  );
  if (!signal.aborted) await once(signal, 'abort');
  context.reporter.notice('info', 'Stopping, once the shard in hand is done.');
}
