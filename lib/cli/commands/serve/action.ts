import { once } from 'node:events';
import { type ServeOptions, serve } from '../../../server/index.js';
import type { Context } from '../../context.js';
import { split } from '../../flags/values.js';
import {
  LOAD_FLAGS,
  openAnnotator,
  openPredictor,
  openTagger,
  PREDICTOR_FLAGS,
  type PredictorFlags,
} from '../../shared/models.js';

type ServeFlags = Omit<ServeOptions, 'tagger' | 'annotator'> &
  PredictorFlags & { tagger?: string; annotator?: string | boolean; cache?: number };

export async function action(context: Context, path: string, given: ServeFlags) {
  const { tagger: taggerPath, annotator: annotatorFlag, ...flags } = given;
  const [modelFlags, options] = split(flags, [...PREDICTOR_FLAGS, 'cache']);
  const { progress, reporter } = context;
  const [loading] = split(modelFlags, LOAD_FLAGS);
  await using tagger = await openTagger(context, taggerPath, loading);
  await using own = await openAnnotator(context, annotatorFlag, loading);
  const annotator = typeof annotatorFlag === 'string' ? own : annotatorFlag;
  const open = () => openPredictor(context, path, modelFlags);
  await using server = await serve(open, { ...options, tagger, annotator, ...progress });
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
