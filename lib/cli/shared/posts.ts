// The flags with which `evaluate` and `calibrate` read annotated posts, and find their mentions.
import { z } from 'zod';
import { tableOptionsShape } from '../../data/examples.js';
import type { AnnotateOptions, EvaluatePostsOptions, LoadOptions } from '../../index.js';
import { readJson } from '../../io/files.js';
import { disposeAll } from '../../model/shared.js';
import { parseFileOptions } from '../../options.js';
import { cuesSchema, readAbbreviations } from '../../tasks/annotate/index.js';
import type { Context } from '../context.js';
import { refuseFlags, split } from '../flags/values.js';
import { openAnnotator, openTagger } from './models.js';

type Paths = Partial<Record<'tagger' | 'abbreviations' | 'cues', string> & { annotator: string | boolean }>;
export type PostFlags = Paths & Omit<EvaluatePostsOptions, keyof Paths>;

const POST_FLAGS = [
  'kinds',
  'annotator',
  'tagger',
  'entityTypes',
  'minResemblance',
  'abbreviations',
  'cues',
] as const;

/** Refuses the flags that do not go with what the data turned out to be. */
export function checkDataFlags(
  flags: PostFlags & Record<string, unknown>,
  data: string,
  isPosts: boolean,
): void {
  const tableFlags = Object.keys(tableOptionsShape).filter((name) => name !== 'encoding');
  const [stray] = split(
    flags,
    isPosts ? [...tableFlags, 'report', 'firstColumn', 'secondColumn', 'labelColumn'] : POST_FLAGS,
  );
  const cause = isPosts
    ? `is not for annotated posts, which ${data} holds. Leave it out.`
    : `is for annotated posts, and ${data} does not seem to hold any. Check the path, or give --task annotate.`;
  refuseFlags(stray, cause);
}

/** Reads the files and opens the models that the flags name. Disposing of the result closes those. */
export async function openPostOptions<Flags extends PostFlags>(
  context: Context,
  flags: Flags,
  device: LoadOptions,
) {
  const { tagger: folder, annotator: flag, abbreviations, cues, ...rest } = flags;
  const given: AnnotateOptions = {};
  if (abbreviations !== undefined)
    given.abbreviations = await readAbbreviations(abbreviations, context.progress.signal);
  if (cues !== undefined)
    given.cues = parseFileOptions(cues, cuesSchema, await readJson(cues, z.unknown(), 'BAD_DATA'));
  const annotator = await openAnnotator(context, flag, device);
  const tagger = await openTagger(context, folder, device).catch(async (error: unknown) => {
    await annotator?.dispose();
    throw error;
  });
  given.annotator = typeof flag === 'string' ? annotator : flag;
  return {
    options: { ...rest, ...given, tagger, task: 'annotate' as const, ...context.progress },
    [Symbol.asyncDispose]: () => disposeAll(tagger, annotator),
  };
}
