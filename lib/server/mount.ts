import { isUtf8 } from 'node:buffer';
import type { FastifyInstance, FastifyReply, FastifyRequest, RouteOptions } from 'fastify';
import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import { SERVER_LIMITS } from '../limits.js';
import { parseOptions } from '../options.js';
import { Admission, type Reservation } from './admission.js';
import { createKeyCheck } from './api-key.js';
import { disconnectController, onResponseEnd } from './connection.js';
import { QUEUE_FULL, sendError, toHttpError, UNAUTHORIZED } from './errors.js';
import { Metrics } from './metrics.js';
import { RejectionQueue } from './rejection-queue.js';
import { type Route, route, type Service, takesJson } from './route.js';
import { codingRoutes } from './routes/coding.js';
import { conceptRoutes } from './routes/concepts.js';
import { fhirRoutes } from './routes/fhir.js';
import { operationRoutes } from './routes/operations.js';
import { reviewRoutes } from './routes/review.js';
import { noInput } from './schemas.js';

interface Settings extends Omit<Service, 'metrics'> {
  apiKey?: string;
  maxQueue: number;
  routes?: Route[];
  onFailure(error: unknown, request: FastifyRequest): void;
}

interface RequestState extends Reservation {
  disconnect: AbortController;
  isDisconnected: boolean;
}

/** Until its body has been read, a request's weight is estimated from its Content-Length. */
const BYTES_PER_PHRASE = 256;

/** Logs the route in place of the URL, whose query may hold patients' text. */
const logSerializers = {
  req: ({ method, routeOptions }: FastifyRequest) => ({ method, url: routeOptions.url }),
};

function allRoutes({ routes = [], apiKey }: Settings): Route[] {
  let document: Promise<object> | undefined;
  const all: Route[] = [
    ...codingRoutes,
    ...conceptRoutes,
    ...fhirRoutes,
    ...operationRoutes,
    ...routes,
    ...reviewRoutes,
    route({
      method: 'GET',
      url: '/openapi.json',
      name: 'openApi',
      summary: 'This document',
      access: 'open',
      input: noInput,
      output: z.looseObject({ openapi: z.string() }),
      // Most servers are never asked for the document, so its libraries load with the first request for it.
      handle: () =>
        (document ??= import('./openapi.js').then(({ openApiDocument }) =>
          openApiDocument(all, apiKey !== undefined),
        )),
    }),
  ];
  return all;
}

/** Adds every route to a Fastify context, and replaces that context's body parsers. */
export function mount(app: FastifyInstance, settings: Settings): Metrics {
  const { model, tagger, annotator, isDraining, apiKey, onFailure } = settings;
  const admission = new Admission(settings.maxQueue);
  const rejections = new RejectionQueue();
  app.server.on('connection', () => rejections.noteConnection());
  const metrics = new Metrics(admission, model);
  const hasKey = apiKey === undefined ? () => true : createKeyCheck(apiKey);
  const states = new WeakMap<FastifyRequest, RequestState>();

  /** Checks the API key and reserves a place in the queue. It runs before the body is read, so a rejection is cheap. */
  function admit(
    { url, name, access, upload, bodyLimit }: Route,
    request: FastifyRequest,
    reply: FastifyReply,
  ): boolean {
    const disconnect = disconnectController(request.raw);
    const state: RequestState = { weight: 0, isDisconnected: false, disconnect };
    const start = performance.now();
    const { raw } = reply;
    states.set(request, state);
    const end = () => {
      admission.release(state);
      state.isDisconnected = !raw.writableEnded;
      if (state.isDisconnected) disconnect.abort();
      const seconds = (performance.now() - start) / 1000;
      metrics.countRequest(name, state.isDisconnected ? 499 : raw.statusCode, seconds);
    };
    onResponseEnd(request.raw, raw, end);
    reply.header('cache-control', 'no-store').header('x-content-type-options', 'nosniff');
    const unknownLength = upload || bodyLimit ? Infinity : 0;
    const weight = Number(request.headers['content-length'] ?? unknownLength) / BYTES_PER_PHRASE;
    if (access !== 'open' && !hasKey(request.headers)) sendError(url, reply, UNAUTHORIZED);
    else if (access === 'queued' && !state.isDisconnected && !admission.admit(state, weight))
      rejections.add(() => sendError(url, reply, QUEUE_FULL));
    else return true;
    return false;
  }

  function optionsOf(definition: Route): RouteOptions {
    const { method, url, name, input, bodyLimit = SERVER_LIMITS.requestBytes } = definition;
    const options: RouteOptions = {
      method,
      // Written as a parameter, `$expand` also matches when a client has encoded it as `%24expand`.
      url: url.replace('$expand', ':operation(^\\$expand$)'),
      bodyLimit,
      onRequest: (request, reply, done) => void (admit(definition, request, reply) && done()),
      async handler(request, reply) {
        const state = states.get(request);
        if (!state || state.isDisconnected) throw new BertmcnError('ABORTED', 'The client has left.');
        const given = takesJson(definition)
          ? request.body
          : { ...Object(request.query), ...Object(request.params) };
        const reserve = (phrases: number) => {
          if (!state.isDisconnected && !admission.admit(state, phrases))
            throw new BertmcnError('QUEUE_FULL', QUEUE_FULL.message);
        };
        const { signal } = state.disconnect;
        const context = { model, tagger, annotator, metrics, isDraining, request, reply, signal, reserve };
        return definition.handle(parseOptions(name, input, given), context);
      },
      errorHandler(error, request, reply) {
        const httpError = toHttpError(error, bodyLimit);
        if (httpError.status === 500 && !states.get(request)?.isDisconnected) onFailure(error, request);
        sendError(url, reply, httpError);
      },
    };
    return Object.assign(options, { logSerializers });
  }

  const routes = allRoutes(settings);
  app.removeAllContentTypeParsers();
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser<Buffer>(
    ['application/json', 'application/fhir+json'],
    { parseAs: 'buffer' },
    (request, body, done) =>
      isUtf8(body)
        ? parseJson(request, body.toString(), done)
        : done(new BertmcnError('INVALID_OPTION', 'The body is not valid JSON in UTF-8.')),
  );
  for (const definition of routes) if (!definition.upload) app.route(optionsOf(definition));
  app.register(async (uploads) => {
    uploads.removeAllContentTypeParsers();
    uploads.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
    for (const definition of routes) if (definition.upload) uploads.route(optionsOf(definition));
  });
  return metrics;
}
