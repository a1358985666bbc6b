import { once } from 'node:events';
import { load } from '../../index.js';
import { type ServeOptions, serve } from '../../server/index.js';
import { type Context, split } from '../context.js';
import { DEVICE_FLAGS, openPredictor, PREDICTOR_FLAGS, type PredictorFlags, withSetup } from '../models.js';

type ServeFlags = Omit<ServeOptions, 'tagger'> & PredictorFlags & { tagger?: string; cache?: number };

export async function serveCommand(
  context: Context,
  path: string,
  { tagger: taggerPath, ...flags }: ServeFlags,
) {
  const [modelFlags, options] = split(flags, [...PREDICTOR_FLAGS, 'cache']);
  const [device] = split(modelFlags, [...DEVICE_FLAGS, 'precision']);
  const { progress, reporter } = context;
  await using tagger =
    taggerPath === undefined
      ? undefined
      : await withSetup(context, () => load(taggerPath, { task: 'tag', ...device, ...progress }));
  await using server = await serve(() => openPredictor(context, path, modelFlags), {
    ...options,
    tagger,
    ...progress,
  });
  // The server has reported a failure as a warning.
  const reload = () => void server.reload().catch(() => {});
  process.on('SIGHUP', reload);
  try {
    await context.print([`Serving ${path} at ${server.url}`]);
    reporter.notice('info', `The review page is at ${server.url}/, and /openapi.json lists the routes.`);
    if (!progress.signal?.aborted) await once(progress.signal ?? new EventTarget(), 'abort');
    reporter.notice('info', 'Finishing the requests under way. A second signal stops at once.');
    await server.close();
  } finally {
    process.off('SIGHUP', reload);
  }
}
