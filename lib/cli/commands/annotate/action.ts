import { z } from 'zod';
import type { Source } from '../../../data/bytes.js';
import type { ColumnOptions } from '../../../data/tables/column-options.js';
import { formatOfPath } from '../../../data/tables/format.js';
import {
  type AnnotateOptions,
  type LoadOptions,
  type Mention,
  type Model,
  toFhirBundle,
} from '../../../index.js';
import { readJson } from '../../../io/files.js';
import { parseFileOptions, parseOptions } from '../../../options.js';
import { inShards, rangeOf } from '../../../queue/shards.js';
import { type ModelTraits, traitsOf } from '../../../queue/traits.js';
import { mapAhead } from '../../../serving/map-ahead.js';
import {
  annotateSchema,
  cuesSchema,
  readAbbreviations,
  usesAnnotator,
} from '../../../tasks/annotate/index.js';
import type { Context } from '../../context.js';
import { split, usageError } from '../../flags/values.js';
import { type CrosswalkFlags, type Linking, takeCrosswalk } from '../../shared/crosswalk.js';
import { LOAD_FLAGS, openAnnotator, openModel, openTagger } from '../../shared/models.js';
import { ANSWER_FLAGS } from '../../shared/predictions.js';
import { checkResultFile, inputOf, type ResultFlags } from '../../shared/results.js';
import {
  placeIn,
  type QueueFlags,
  type RemoteModel,
  remoteModelOf,
  remoteTraits,
  takeQueue,
} from '../../shared/workers.js';
import type { AnnotateFormat } from './formats.js';
import { mentionsText, writeMentions } from './output.js';
import { type Post, postsOf } from './posts.js';
import { Tally } from './tally.js';
import { readWatchFlag } from './watch.js';

/** The flags that name what finds the mentions. */
type Finders = { tagger?: string; annotator?: string | boolean };
type Paths = Finders & Partial<Record<'abbreviations' | 'cues' | 'patient', string>>;
type AnnotateFlags = Paths &
  Omit<AnnotateOptions, keyof Paths> &
  ColumnOptions &
  CrosswalkFlags &
  QueueFlags &
  LoadOptions &
  ResultFlags<AnnotateFormat> & { lines?: boolean; details?: boolean };

/** Runs the model, either in this process or on workers. */
interface Backend {
  traits(): Promise<ModelTraits>;
  annotate(posts: Iterable<Post> | AsyncIterable<Post>): AsyncIterable<[Post, Mention[]]>;
}

/** How many posts are annotated concurrently. */
const CONCURRENT_POSTS = 32;
const MENTION_FLAGS = ['minResemblance', 'kinds', 'watch', 'entityTypes'] as const;

function formatOf(file: string | undefined): AnnotateFormat | undefined {
  if (file === undefined) return undefined;
  const format = /\.html?$/i.test(file) ? 'html' : /\.(nd)?json$/i.test(file) ? 'jsonl' : formatOfPath(file);
  if (format) return format;
  throw usageError(
    `Cannot tell which format to write ${file} in. End its name with .csv, .tsv, .xlsx, .jsonl or .html, or give --format.`,
  );
}

function localBackend(model: Model, options: AnnotateOptions): Backend {
  const annotate = async (post: Post): Promise<[Post, Mention[]]> => [
    post,
    await model.annotate(post.text, options),
  ];
  return {
    traits: async () => traitsOf(model),
    annotate: (posts) => mapAhead(posts, annotate, CONCURRENT_POSTS, options.signal),
  };
}

function remoteBackend(
  remote: RemoteModel,
  finders: Finders,
  options: AnnotateOptions,
  source?: Source,
): Backend {
  return {
    traits: () => remoteTraits({ ...remote, ...finders }),
    annotate: (posts) =>
      inShards(posts, {
        ...remote,
        ...finders,
        task: 'normalize',
        verb: 'annotate',
        options,
        inputOf: ({ text }) => text,
        placeOf: (first, last) =>
          source && !first.fields
            ? rangeOf('Text', first.source, last.source)
            : placeIn(source, first.source, last.source),
      }),
  };
}

async function* linked(
  posts: AsyncIterable<[Post, Mention[]]>,
  { link }: Linking,
): AsyncIterable<[Post, Mention[]]> {
  for await (const [post, mentions] of posts) yield [post, mentions.map(link)];
}

export async function action(context: Context, path: string, texts: string[], flags: AnnotateFlags) {
  const [crosswalk, unlinked] = takeCrosswalk(context, flags);
  const [queue, { terminology, ...local }] = takeQueue(context, unlinked, texts.length === 0);
  const { input, output, format: named, json, fhir, patient, details, ...unsorted } = local;
  const { tagger, annotator, abbreviations, cues, ...others } = unsorted;
  const [device, rest] = split(others, LOAD_FLAGS);
  const [answers, reading] = split(rest, [...ANSWER_FLAGS, ...MENTION_FLAGS]);
  const { signal } = context.progress;
  const source = inputOf(context, texts, input);
  const file = output === '-' ? undefined : output;
  const onTerminal = file === undefined && context.streams.stdout.isTTY;
  const format = json
    ? 'jsonl'
    : fhir
      ? 'fhir'
      : (named ?? formatOf(file) ?? (source && !onTerminal ? 'csv' : undefined));
  if (onTerminal && format === 'xlsx') throw usageError('A terminal cannot show a workbook. Give --output.');
  if (patient !== undefined && format !== 'fhir') throw usageError('--patient is for FHIR. Give --fhir too.');
  if (answers.entityTypes && tagger === undefined)
    throw usageError("--entity-types selects among a tagger's entities. Give --tagger too.");
  if (terminology !== undefined)
    throw usageError('--terminology is for --xrefs, --map and --roll-up. Give one, or leave it out.');
  if (format === 'fhir' || format === 'html')
    crosswalk.refuse('is for tables, JSON Lines and text. Choose one of those.');
  toFhirBundle([], { patient });
  await checkResultFile(
    file ?? context.streams.stdout,
    source,
    abbreviations,
    cues,
    ...crosswalk.files,
    ...(answers.watch ?? []),
  );
  const given = {
    watch: answers.watch && (await readWatchFlag(answers.watch, signal)),
    abbreviations: abbreviations === undefined ? undefined : await readAbbreviations(abbreviations, signal),
    cues:
      cues === undefined
        ? undefined
        : parseFileOptions(cues, cuesSchema, await readJson(cues, z.unknown(), 'BAD_DATA')),
  };

  const options = { ...answers, ...given };
  parseOptions('annotate', annotateSchema, options);

  async function runOn(backend: Backend, linking: Linking): Promise<void> {
    const posts = source
      ? postsOf(source, { ...reading, ...context.progress })
      : texts.map((text, at) => ({ text, source: String(at + 1) }));
    const tally = new Tally(context);
    const annotated = tally.count(linked(backend.annotate(posts), linking));
    if (format) {
      const traits = await backend.traits();
      const isAsked = details || answers.kinds || answers.watch || answers.entityTypes;
      const isDetailed = Boolean(isAsked) || usesAnnotator(traits.annotator, { ...answers, annotator });
      const settings = {
        format,
        patient,
        hasTerms: traits.hasTerms,
        isDetailed,
        explain: answers.explain,
        links: linking.columns,
        signal,
      };
      await writeMentions(file ?? context.results(), annotated, settings);
    } else for await (const post of annotated) await context.print(mentionsText(post));
    tally.summarize(file);
  }

  if (queue)
    return runOn(
      remoteBackend(remoteModelOf(queue, path, device), { tagger, annotator }, options, source),
      await crosswalk.open(),
    );
  await using model = await openModel(context, path, device);
  await using ownTagger = await openTagger(context, tagger, device);
  await using ownAnnotator = await openAnnotator(context, annotator, device);
  const finders = { tagger: ownTagger, annotator: typeof annotator === 'string' ? ownAnnotator : annotator };
  await runOn(
    localBackend(model, { ...options, ...finders, signal }),
    await crosswalk.open(model.terminology),
  );
}
