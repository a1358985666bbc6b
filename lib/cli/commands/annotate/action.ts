import { z } from 'zod';
import type { Source } from '../../../data/bytes.js';
import type { ColumnOptions } from '../../../data/tables/column-options.js';
import { formatOfPath } from '../../../data/tables/format.js';
import { type AnnotateOptions, type LoadOptions, type Mention, toFhirBundle } from '../../../index.js';
import { readJson } from '../../../io/files.js';
import { parseFileOptions, parseOptions } from '../../../options.js';
import { inShards, rangeOf } from '../../../queue/shards.js';
import { mapAhead } from '../../../serving/map-ahead.js';
import { annotateSchema, cuesSchema, readAbbreviations } from '../../../tasks/annotate/index.js';
import type { Context } from '../../context.js';
import { split, usageError } from '../../flags/values.js';
import { LOAD_FLAGS, openModel, openTagger } from '../../shared/models.js';
import { ANSWER_FLAGS, hasTerms } from '../../shared/predictions.js';
import { checkResultFile, inputOf, type ResultFlags } from '../../shared/results.js';
import {
  placeIn,
  probeOf,
  type QueueFlags,
  type RemoteModel,
  remoteModelOf,
  takeQueue,
} from '../../shared/workers.js';
import { counted } from '../../terminal/text.js';
import type { AnnotateFormat } from './formats.js';
import { type Annotated, mentionsText, writeMentions } from './output.js';
import { type Post, postsOf } from './posts.js';

type Paths = Partial<Record<'tagger' | 'abbreviations' | 'cues' | 'patient', string>>;
type AnnotateFlags = Paths &
  Omit<AnnotateOptions, keyof Paths> &
  ColumnOptions &
  QueueFlags &
  LoadOptions &
  ResultFlags<AnnotateFormat> & { lines?: boolean };

/** Runs the model, either in this process or on workers. */
interface Backend extends AsyncDisposable {
  hasTerms(): Promise<boolean>;
  annotate(posts: Iterable<Post> | AsyncIterable<Post>): AsyncIterable<[Post, Mention[]]>;
}

/** How many posts are annotated concurrently. */
const CONCURRENT_POSTS = 32;

function formatOf(file: string | undefined): AnnotateFormat | undefined {
  if (file === undefined) return undefined;
  const format = /\.html?$/i.test(file) ? 'html' : /\.(nd)?json$/i.test(file) ? 'jsonl' : formatOfPath(file);
  if (format) return format;
  throw usageError(
    `Cannot tell which format to write ${file} in. End its name with .csv, .tsv, .xlsx, .jsonl or .html, or give --format.`,
  );
}

async function openBackend(
  context: Context,
  paths: { path: string; tagger?: string },
  device: LoadOptions,
  options: AnnotateOptions,
): Promise<Backend> {
  const { signal } = context.progress;
  const model = await openModel(context, paths.path, device);
  const tagger = await openTagger(context, paths.tagger, device).catch(async (error: unknown) => {
    await model.dispose();
    throw error;
  });
  const annotate = async (post: Post): Promise<[Post, Mention[]]> => [
    post,
    await model.annotate(post.text, { ...options, tagger, signal }),
  ];
  return {
    hasTerms: () => hasTerms(model),
    annotate: (posts) => mapAhead(posts, annotate, CONCURRENT_POSTS, signal),
    [Symbol.asyncDispose]: () => model.dispose().then(() => tagger?.dispose()),
  };
}

function remoteBackend(
  remote: RemoteModel & { tagger?: string },
  options: AnnotateOptions,
  source?: Source,
): Backend {
  parseOptions('annotate', annotateSchema, options);
  return {
    hasTerms: () => hasTerms(probeOf(remote)),
    annotate: (posts) =>
      inShards(posts, {
        ...remote,
        task: 'normalize',
        verb: 'annotate',
        options,
        inputOf: ({ text }) => text,
        placeOf: (first, last) =>
          source && !first.fields
            ? rangeOf('Text', first.source, last.source)
            : placeIn(source, first.source, last.source),
      }),
    async [Symbol.asyncDispose]() {},
  };
}

export async function action(context: Context, path: string, texts: string[], flags: AnnotateFlags) {
  const [queue, local] = takeQueue(context, flags, texts.length === 0);
  const { input, output, format: named, json, fhir, patient, tagger, abbreviations, cues, ...others } = local;
  const [device, rest] = split(others, LOAD_FLAGS);
  const [answers, reading] = split(rest, [...ANSWER_FLAGS, 'minResemblance']);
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
  toFhirBundle([], { patient });
  await checkResultFile(file ?? context.streams.stdout, source, abbreviations, cues);
  const given = {
    abbreviations: abbreviations === undefined ? undefined : await readAbbreviations(abbreviations, signal),
    cues:
      cues === undefined
        ? undefined
        : parseFileOptions(cues, cuesSchema, await readJson(cues, z.unknown(), 'BAD_DATA')),
  };

  const options = { ...answers, ...given };
  await using backend = queue
    ? remoteBackend({ ...remoteModelOf(queue, path, device), tagger }, options, source)
    : await openBackend(context, { path, tagger }, device, options);
  const posts = source
    ? postsOf(source, { ...reading, ...context.progress })
    : texts.map((text, at) => ({ text, source: String(at + 1) }));
  const counts = { posts: 0, mentions: 0 };
  async function* counting(): AsyncIterable<Annotated> {
    for await (const [post, mentions] of backend.annotate(posts)) {
      counts.mentions += mentions.length;
      const done = ++counts.posts;
      context.reporter.showBar({ name: 'Annotating', detail: counted(done, 'text'), done });
      yield { ...post, mentions };
    }
  }
  const annotated = counting();
  if (format) {
    const settings = { format, patient, hasTerms: await backend.hasTerms(), signal };
    await writeMentions(file ?? context.results(), annotated, settings);
  } else for await (const post of annotated) await context.print(mentionsText(post));
  const written = `${counted(counts.mentions, 'mention')} in ${counted(counts.posts, 'text')}`;
  if (file) context.reporter.notice('info', `Wrote ${written} to ${file}.`);
}
