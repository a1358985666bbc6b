import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { Predictor } from '../index.js';
import type { Annotator, MentionTagger } from '../tasks/annotate/index.js';
import type { Metrics } from './metrics.js';

/** What all of a server's routes share. */
export interface Service {
  /** Returns the current model. A reload may dispose it at any `await`, so a route must use it straight away. */
  model(): Predictor;
  tagger?: MentionTagger;
  annotator?: Annotator | boolean;
  metrics: Metrics;
  isDraining(): boolean;
}

export interface RequestContext extends Service {
  request: FastifyRequest;
  reply: FastifyReply;
  /** Fires when the client disconnects. */
  signal: AbortSignal;
  /** Updates the request's weight in the queue to its real cost. Throws `QUEUE_FULL` if there is no room. */
  reserve(phrases: number): void;
}

/** One operation. Both its Fastify route and its entry in the OpenAPI document are made from this. */
export interface Route<Input extends z.ZodObject = z.ZodObject> {
  method: 'GET' | 'POST';
  url: string;
  /** The OpenAPI `operationId`, which also names the route in messages and metrics. */
  name: string;
  summary: string;
  /** `open` needs no API key, `keyed` needs it, and `queued` needs it and is subject to admission control. */
  access: 'open' | 'keyed' | 'queued';
  /** A POST's JSON body. For a GET or an upload, the path's and the query's parameters. */
  input: Input;
  /** Whether the body is a file of any type, and not JSON. */
  upload?: boolean;
  bodyLimit?: number;
  /** The schema of a JSON response, or the media type of any other. */
  output: z.ZodType | string;
  handle(input: z.output<Input>, context: RequestContext): Promise<unknown> | unknown;
}

/** Defines a route, inferring the type of `handle`'s argument from `input`. */
export function route<Input extends z.ZodObject>(definition: Route<Input>): Route {
  return definition;
}

export function takesJson({ method, upload }: Route): boolean {
  return method === 'POST' && !upload;
}

/** Takes a route's own URL, without the plugin's prefix. */
export function isFhir(url: string): boolean {
  return url.startsWith('/fhir/');
}
