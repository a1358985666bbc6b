import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { Predictor } from '../index.js';
import type { MentionTagger } from '../tasks/annotate/index.js';
import type { Metrics } from './metrics.js';

/** What all of a server's routes share. */
export interface Service {
  /** The model of the moment. It may be disposed at any `await`, so a route makes its call on it at once. */
  model(): Predictor;
  tagger?: MentionTagger;
  metrics: Metrics;
  isDraining(): boolean;
}

export interface Call extends Service {
  request: FastifyRequest;
  reply: FastifyReply;
  /** Fires when the client leaves. */
  signal: AbortSignal;
  /** Says how many phrases' work the request turned out to be. Throws `QUEUE_FULL` where there is no room for that. */
  weigh(phrases: number): void;
}

/** One operation, from which both its handler and its part of the OpenAPI document are made. */
export interface Route<Input extends z.ZodObject = z.ZodObject> {
  method: 'GET' | 'POST';
  url: string;
  /** The OpenAPI operation's id, and what messages call it. */
  name: string;
  summary: string;
  /** `open` needs no API key. `queued` needs it, and takes a place in the queue. */
  access: 'open' | 'keyed' | 'queued';
  /** A POST's JSON body. For a GET or an upload, the path's and the query's parameters. */
  input: Input;
  /** The body is a file of any type. */
  upload?: boolean;
  bodyLimit?: number;
  /** The schema of a JSON answer, or the media type of another. */
  output: z.ZodType | string;
  handle(input: z.output<Input>, call: Call): Promise<unknown> | unknown;
}

/** Types `handle` from `input`. */
export function route<Input extends z.ZodObject>(definition: Route<Input>): Route {
  return definition;
}

export function takesJson({ method, upload }: Route): boolean {
  return method === 'POST' && !upload;
}

/** `url` is without a plugin's prefix. */
export function isFhir(url: string): boolean {
  return url.startsWith('/fhir/');
}
