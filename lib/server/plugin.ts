import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { invalidOption } from '../errors.js';
import { parseOptions } from '../options.js';
import { type Annotator, annotateSchema, type MentionTagger } from '../tasks/annotate/index.js';
import { Predictor } from '../tasks/normalize/index.js';
import { mount } from './mount.js';

export interface ServiceOptions {
  /** If set, requests must send it, as `Authorization: Bearer KEY` or `X-API-Key: KEY`. */
  apiKey?: string;
  /** How many small requests, and how many bulk ones, may be waiting or running. More get 429. Default 512. */
  maxQueue?: number;
  /** Finds the mentions for `/annotate`. You must dispose it yourself. */
  tagger?: MentionTagger;
  /** The annotator for `/annotate`, as in `AnnotateOptions`. You must dispose your own yourself. */
  annotator?: Annotator | boolean;
}

export interface PluginOptions extends ServiceOptions {
  /** The model, which you must dispose yourself. A function is called for each request, so that you can swap models. */
  model: Predictor | (() => Predictor);
}

export const serviceShape = {
  // `requireValidApiKey` checks this, because a schema's error message would print the key.
  apiKey: z.custom<string>().optional(),
  maxQueue: z.int().min(1).max(10_000).default(512),
  tagger: annotateSchema.shape.tagger,
  annotator: annotateSchema.shape.annotator,
};

export function requireValidApiKey(caller: string, apiKey: unknown): void {
  if (apiKey === undefined || (typeof apiKey === 'string' && /^[!-~]+$/.test(apiKey))) return;
  throw invalidOption(
    caller,
    'apiKey',
    'expected one or more ASCII characters, with no spaces or line ends.',
  );
}

const fastifyOption = z.unknown().optional();
const pluginSchema = z.strictObject({
  model: z.custom<PluginOptions['model']>(
    (value) => value instanceof Predictor || typeof value === 'function',
    'expected a model of concepts, or a function that gives one',
  ),
  ...serviceShape,
  prefix: fastifyOption,
  logLevel: fastifyOption,
  logSerializers: fastifyOption,
});

/**
 * The routes of `bertmcn serve`, for your own Fastify 5 server. Your hooks apply to them, and nothing of theirs applies
 * to your routes.
 *
 * @example
 * let model = await load('my-model');
 * await app.register(fastifyBertmcn, { prefix: '/coding', model: () => model });
 */
export async function fastifyBertmcn(app: FastifyInstance, options: PluginOptions): Promise<void> {
  const { model, ...parsed } = parseOptions('fastifyBertmcn', pluginSchema, options);
  requireValidApiKey('fastifyBertmcn', parsed.apiKey);
  mount(app, {
    ...parsed,
    model: typeof model === 'function' ? model : () => model,
    isDraining: () => false,
    onFailure: (error, { log }) => log.error({ err: error }, 'bertmcn failed to answer'),
  });
}
