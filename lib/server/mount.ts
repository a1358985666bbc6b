import type { FastifyInstance, FastifyReply, FastifyRequest, RouteOptions } from 'fastify';
import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import { SERVER_LIMITS } from '../limits.js';
import { parseOptions } from '../options.js';
import { Admission, type Place } from './admission.js';
import { keyCheck } from './api-key.js';
import { leavingOf, whenOver } from './exchange.js';
import { failureOf, QUEUE_FULL, refuse, UNAUTHORIZED } from './failures.js';
import { Metrics } from './metrics.js';
import { openApiDocument } from './openapi.js';
import { Refusals } from './refusals.js';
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

interface Visit extends Place {
  leaving: AbortController;
  hasLeft: boolean;
}

/** Until its body is read, a request is weighed by its length. */
const BYTES_PER_PHRASE = 256;

/** A host's log would otherwise have the text in a query. */
const logSerializers = {
  req: ({ method, routeOptions }: FastifyRequest) => ({ method, url: routeOptions.url }),
};

function allRoutes({ routes = [], apiKey }: Settings): Route[] {
  let document: object | undefined;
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
      handle: () => (document ??= openApiDocument(all, apiKey !== undefined)),
    }),
  ];
  return all;
}

/** Adds every route to a Fastify context, whose parsers it replaces. */
export function mount(app: FastifyInstance, settings: Settings): Metrics {
  const { model, tagger, isDraining, apiKey, onFailure } = settings;
  const admission = new Admission(settings.maxQueue);
  const refusals = new Refusals();
  app.server.on('connection', () => refusals.noteConnection());
  const metrics = new Metrics(admission, model);
  const hasKey = apiKey === undefined ? () => true : keyCheck(apiKey);
  const visits = new WeakMap<FastifyRequest, Visit>();

  /** Refuses before the body is read, which costs next to nothing. */
  function arrive(
    { url, name, access, upload, bodyLimit }: Route,
    request: FastifyRequest,
    reply: FastifyReply,
  ): boolean {
    const visit: Visit = { weight: 0, hasLeft: false, leaving: leavingOf(request.raw) };
    const start = performance.now();
    const { raw } = reply;
    visits.set(request, visit);
    const end = () => {
      admission.release(visit);
      visit.hasLeft = !raw.writableEnded;
      if (visit.hasLeft) visit.leaving.abort();
      metrics.countRequest(name, visit.hasLeft ? 499 : raw.statusCode, (performance.now() - start) / 1000);
    };
    whenOver(request.raw, raw, end);
    reply.header('cache-control', 'no-store').header('x-content-type-options', 'nosniff');
    const unknownLength = upload || bodyLimit ? Infinity : 0;
    const weight = Number(request.headers['content-length'] ?? unknownLength) / BYTES_PER_PHRASE;
    if (access !== 'open' && !hasKey(request.headers)) refuse(url, reply, UNAUTHORIZED);
    else if (access === 'queued' && !visit.hasLeft && !admission.admit(visit, weight))
      refusals.add(() => refuse(url, reply, QUEUE_FULL));
    else return true;
    return false;
  }

  function optionsOf(one: Route): RouteOptions {
    const { method, url, name, input, bodyLimit = SERVER_LIMITS.requestBytes } = one;
    const options: RouteOptions = {
      method,
      // As a parameter, it also matches where a client has written `%24`.
      url: url.replace('$expand', ':operation(^\\$expand$)'),
      bodyLimit,
      onRequest: (request, reply, done) => void (arrive(one, request, reply) && done()),
      async handler(request, reply) {
        const visit = visits.get(request);
        if (!visit || visit.hasLeft) throw new BertmcnError('ABORTED', 'The client has left.');
        const given = takesJson(one) ? request.body : { ...Object(request.query), ...Object(request.params) };
        const weigh = (phrases: number) => {
          if (!visit.hasLeft && !admission.admit(visit, phrases))
            throw new BertmcnError('QUEUE_FULL', QUEUE_FULL.message);
        };
        const { signal } = visit.leaving;
        const call = { model, tagger, metrics, isDraining, request, reply, signal, weigh };
        return one.handle(parseOptions(name, input, given), call);
      },
      errorHandler(error, request, reply) {
        const failure = failureOf(error, bodyLimit);
        if (failure.status === 500 && !visits.get(request)?.hasLeft) onFailure(error, request);
        refuse(url, reply, failure);
      },
    };
    return Object.assign(options, { logSerializers });
  }

  const routes = allRoutes(settings);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(
    ['application/json', 'application/fhir+json'],
    { parseAs: 'string' },
    app.getDefaultJsonParser('error', 'error'),
  );
  for (const one of routes) if (!one.upload) app.route(optionsOf(one));
  app.register(async (uploads) => {
    uploads.removeAllContentTypeParsers();
    uploads.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
    for (const one of routes) if (one.upload) uploads.route(optionsOf(one));
  });
  return metrics;
}
