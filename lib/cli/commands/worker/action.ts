import { once } from 'node:events';
import { startWorker } from '../../../queue/index.js';
import { addressOf } from '../../../queue/options.js';
import type { Context } from '../../context.js';
import { refuseFlags, split } from '../../flags/values.js';
import {
  DEVICE_FLAGS,
  labellerTask,
  openAnnotator,
  openLabeller,
  openPredictor,
  openTagger,
  type PredictorFlags,
  withSetup,
} from '../../shared/models.js';

type WorkerFlags = PredictorFlags & { redis?: string; tagger?: string; annotator?: string };

async function openAny(context: Context, path: string, flags: PredictorFlags) {
  const task = await labellerTask(path);
  return task ? openLabeller(context, path, task, flags) : openPredictor(context, path, flags);
}

export async function action(context: Context, path: string | undefined, flags: WorkerFlags) {
  const { redis, tagger: taggerPath, annotator: annotatorPath, ...modelFlags } = flags;
  const { signal = new AbortController().signal, onProgress } = context.progress;
  const [device, others] = split(flags, DEVICE_FLAGS);
  if (path === undefined) refuseFlags(others, 'goes with a model. Name one.', ['redis']);
  addressOf(redis);

  await using model = path === undefined ? undefined : await openAny(context, path, modelFlags);
  const loading = { ...device, precision: flags.precision };
  await using tagger = await openTagger(context, taggerPath, loading);
  await using annotator = await openAnnotator(context, annotatorPath, loading);
  await using _ = await withSetup(context, () =>
    startWorker({ redis, model, tagger, annotator, ...device, onProgress }),
  );
  if (!signal.aborted) await once(signal, 'abort');
  context.reporter.notice('info', 'Stopping, once the shard in hand is done.');
}
