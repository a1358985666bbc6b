import { once } from 'node:events';
import { type ServeOptions, serve } from '../../../server/index.js';
import type { Context } from '../../context.js';
import { split } from '../../flags/values.js';
import {
  LOAD_FLAGS,
  openPredictor,
  openTagger,
  PREDICTOR_FLAGS,
  type PredictorFlags,
} from '../../shared/models.js';

type ServeFlags = Omit<ServeOptions, 'tagger'> & PredictorFlags & { tagger?: string; cache?: number };

export async function action(context: Context, path: string, { tagger: taggerPath, ...flags }: ServeFlags) {
  const [modelFlags, options] = split(flags, [...PREDICTOR_FLAGS, 'cache']);
  const { progress, reporter } = context;
  await using tagger = await openTagger(context, taggerPath, split(modelFlags, LOAD_FLAGS)[0]);
  const open = () => openPredictor(context, path, modelFlags);
  await using server = await serve(open, { ...options, tagger, ...progress });
  // A failed reload is ignored here, because the server reports it as a warning.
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
