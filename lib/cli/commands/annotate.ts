import { z } from 'zod';
import type { Source } from '../../data/bytes.js';
import type { ColumnOptions } from '../../data/tables/column-options.js';
import { formatOfPath } from '../../data/tables/format.js';
import { type AnnotateOptions, type LoadOptions, load, type Mention, toFhirBundle } from '../../index.js';
import { readJson } from '../../io/files.js';
import { parseOptions } from '../../options.js';
import { inShards, rangeOf } from '../../queue/shards.js';
import { mapAhead } from '../../serving/map-ahead.js';
import { annotateSchema, cuesSchema, readAbbreviations } from '../../tasks/annotate/index.js';
import type { ANNOTATE_FORMATS } from '../annotate-flags.js';
import { type Context, split, wrongCall } from '../context.js';
import { type Annotated, mentionsText, writeMentions } from '../mentions.js';
import { DEVICE_FLAGS, openModel } from '../models.js';
import { type Post, postsOf } from '../posts.js';
import { checkResultFile } from '../result-file.js';
import { counted } from '../text.js';
import { placeIn, probeOf, type QueueFlags, type Remote, remoteOf, takeQueue } from '../workers.js';
import { ANSWER_FLAGS, hasTerms, sourceOf } from './predict.js';

type Format = (typeof ANNOTATE_FORMATS)[number];
type Paths = Partial<Record<'input' | 'output' | 'tagger' | 'abbreviations' | 'cues' | 'patient', string>>;
type AnnotateFlags = Paths &
  Omit<AnnotateOptions, keyof Paths> &
  ColumnOptions &
  QueueFlags &
  LoadOptions & { format?: Format; json?: boolean; fhir?: boolean; lines?: boolean };

/** A model in this process, or the workers' own. */
interface Engine extends AsyncDisposable {
  hasTerms(): Promise<boolean>;
  annotate(posts: Iterable<Post> | AsyncIterable<Post>): AsyncIterable<[Post, Mention[]]>;
}

/** Posts that are worked on at once. */
const POSTS_AHEAD = 32;

function formatOf(file: string | undefined): Format | undefined {
  if (file === undefined) return undefined;
  const format = /\.html?$/i.test(file) ? 'html' : /\.(nd)?json$/i.test(file) ? 'jsonl' : formatOfPath(file);
  if (format) return format;
  throw wrongCall(
    `Cannot tell which format to write ${file} in. End its name with .csv, .tsv, .xlsx, .jsonl or .html, or give --format.`,
  );
}

async function openEngine(
  context: Context,
  paths: { path: string; tagger?: string },
  device: LoadOptions,
  options: AnnotateOptions,
): Promise<Engine> {
  const { signal } = context.progress;
  const model = await openModel(context, paths.path, device);
  const tagger =
    paths.tagger === undefined
      ? undefined
      : await load(paths.tagger, { task: 'tag', ...device, ...context.progress }).catch(
          async (error: unknown) => {
            await model.dispose();
            throw error;
          },
        );
  const annotate = async (post: Post): Promise<[Post, Mention[]]> => [
    post,
    await model.annotate(post.text, { ...options, tagger, signal }),
  ];
  return {
    hasTerms: () => hasTerms(model),
    annotate: (posts) => mapAhead(posts, annotate, POSTS_AHEAD, signal),
    [Symbol.asyncDispose]: () => model.dispose().then(() => tagger?.dispose()),
  };
}

function remoteEngine(
  remote: Remote & { tagger?: string },
  options: AnnotateOptions,
  source?: Source,
): Engine {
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

export async function annotateCommand(context: Context, path: string, texts: string[], flags: AnnotateFlags) {
  const [queue, local] = takeQueue(context, flags, texts.length === 0);
  const { input, output, format: named, json, fhir, patient, tagger, abbreviations, cues, ...others } = local;
  const [device, rest] = split(others, [...DEVICE_FLAGS, 'precision']);
  const [answers, reading] = split(rest, [...ANSWER_FLAGS, 'minResemblance']);
  const { signal } = context.progress;
  const source = sourceOf(context, texts, input);
  const file = output === '-' ? undefined : output;
  const onTerminal = file === undefined && context.streams.stdout.isTTY;
  const format = json
    ? 'jsonl'
    : fhir
      ? 'fhir'
      : (named ?? formatOf(file) ?? (source && !onTerminal ? 'csv' : undefined));
  if (onTerminal && format === 'xlsx') throw wrongCall('A terminal cannot show a workbook. Give --output.');
  if (patient !== undefined && format !== 'fhir') throw wrongCall('--patient is for FHIR. Give --fhir too.');
  toFhirBundle([], { patient });
  await checkResultFile(file ?? context.streams.stdout, source, abbreviations, cues);
  const given = {
    abbreviations: abbreviations === undefined ? undefined : await readAbbreviations(abbreviations, signal),
    cues:
      cues === undefined
        ? undefined
        : parseOptions(cues, cuesSchema, await readJson(cues, z.unknown(), 'BAD_DATA')),
  };

  const options = { ...answers, ...given };
  await using engine = queue
    ? remoteEngine({ ...remoteOf(queue, path, device), tagger }, options, source)
    : await openEngine(context, { path, tagger }, device, options);
  const posts = source
    ? postsOf(source, { ...reading, ...context.progress })
    : texts.map((text, at) => ({ text, source: String(at + 1) }));
  const counts = { posts: 0, mentions: 0 };
  async function* counting(): AsyncIterable<Annotated> {
    for await (const [post, mentions] of engine.annotate(posts)) {
      counts.mentions += mentions.length;
      const done = ++counts.posts;
      context.reporter.advance({ name: 'Annotating', detail: counted(done, 'text'), done });
      yield { ...post, mentions };
    }
  }
  const annotated = counting();
  if (!format) for await (const post of annotated) await context.print(mentionsText(post));
  else
    await writeMentions(file ?? context.results(), annotated, {
      format,
      patient,
      hasTerms: await engine.hasTerms(),
      signal,
    });
  if (file)
    context.reporter.notice(
      'info',
      `Wrote ${counted(counts.mentions, 'mention')} in ${counted(counts.posts, 'text')} to ${file}.`,
    );
}
