import Fastify from 'fastify';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { z } from 'zod';
import { BertmcnError, messageOf, msg, option, throwIfAborted } from '../errors.js';
import { load, type Predictor } from '../index.js';
import { inform, warn } from '../io/notices.js';
import { SERVER_LIMITS } from '../limits.js';
import { parseOptions, progressOptionsShape, requirePath } from '../options.js';
import type { ProgressOptions } from '../progress.js';
import { type GuardOptions, guardAgainstOtherSites, guardShape } from './browser-guard.js';
import { NO_ROUTE, sendError, toHttpError, wrongMethod } from './errors.js';
import { Listener } from './listener.js';
import { ModelSlot } from './model-slot.js';
import { mount } from './mount.js';
import { requireValidApiKey, type ServiceOptions, serviceShape } from './plugin.js';
import { route } from './route.js';
import { noInput } from './schemas.js';

/** `signal` aborts only the start-up. Once the server is running, `close` stops it. */
export interface ServeOptions extends ServiceOptions, GuardOptions, ProgressOptions {
  /** Default `'127.0.0.1'`, which only this machine can reach. `'0.0.0.0'` is every network. */
  host?: string;
  /** `0` picks a free port. Default 8080. */
  port?: number;
  /** Seconds for which `close` still accepts connections while `/ready` fails, for a load balancer to notice. Default 0. */
  drainDelay?: number;
}

export interface Server extends AsyncDisposable {
  /** The server's address, such as `http://127.0.0.1:8080`. */
  readonly url: string;
  /** Opens the model again and swaps it in, without dropping a request. Where that fails, the old one stays. */
  reload(): Promise<{ modelId: string }>;
  /** Stops accepting connections, answers the requests that it has, and disposes the model. */
  close(): Promise<void>;
}

export const serveSchema = z.strictObject({
  host: z.string().min(1).default('127.0.0.1'),
  port: z.int().min(0).max(65_535).default(8080),
  drainDelay: z.number().min(0).max(3600).default(0),
  ...serviceShape,
  ...guardShape,
  ...progressOptionsShape,
});

const METHODS = ['GET', 'HEAD', 'POST'] as const;

let processRegistry: Registry | undefined;

/** The metrics of memory, CPU and event-loop delay. Their collectors cannot be stopped, so they start only once. */
function processMetrics(): Registry {
  if (processRegistry) return processRegistry;
  processRegistry = new Registry();
  collectDefaultMetrics({ register: processRegistry });
  return processRegistry;
}

/**
 * Serves a model over HTTP, with the review page at `/`. `model` is a saved model's folder, or a function that opens
 * one, at the start and at each reload. Rejects as `load` does, or with `ADDRESS_UNAVAILABLE`.
 *
 * @example
 * await using server = await serve(() => load('my-model', { precision: 'int8' }), { port: 8080 });
 */
export async function serve(
  model: string | (() => Promise<Predictor>),
  options?: ServeOptions,
): Promise<Server> {
  const parsed = parseOptions('serve', serveSchema, options);
  const { host, port, drainDelay, allowedHosts, allowedOrigins, signal, onProgress, ...service } = parsed;
  requireValidApiKey('serve', service.apiKey);
  let starting = signal;
  const slot = await ModelSlot.of(
    typeof model === 'function'
      ? model
      : () => load(requirePath('serve', model), { task: 'normalize', signal: starting, onProgress }),
  );
  starting = undefined;

  async function reload(): Promise<{ modelId: string }> {
    try {
      const { modelId } = (await slot.reload()).info;
      inform(parsed, `Now serving model ${modelId}.`);
      return { modelId };
    } catch (error) {
      warn(parsed, `The reload failed, so model ${slot.current.info.modelId} stays. ${messageOf(error)}`);
      throw error;
    }
  }
  const reloadRoute = route({
    method: 'POST',
    url: '/reload',
    name: 'reload',
    summary: 'Open the model again and swap it in. Where that fails, the old one stays.',
    access: 'keyed',
    input: noInput,
    output: z.strictObject({ modelId: z.string() }),
    handle: () =>
      reload().catch((error: unknown) => {
        const message = `The reload failed, and the old model stays. ${messageOf(error)}`;
        throw new BertmcnError('BAD_MODEL', message);
      }),
  });

  const app = Fastify({
    requestTimeout: 1000 * SERVER_LIMITS.clientSeconds,
    routerOptions: { maxParamLength: 1000 },
    frameworkErrors: (error, { url }, reply) =>
      void sendError(url, reply, toHttpError(error, SERVER_LIMITS.requestBytes)),
  });
  const listener = new Listener(app.server);
  guardAgainstOtherSites(app, parsed);
  const { registry } = mount(app, {
    ...service,
    model: () => slot.current,
    isDraining: () => listener.isDraining,
    routes: [reloadRoute],
    onFailure(error, { routeOptions: { url } }) {
      if (url !== reloadRoute.url) warn(parsed, `${url} failed: ${messageOf(error)}`);
    },
  });
  for (const { name } of processMetrics().getMetricsAsArray()) {
    const metric = processMetrics().getSingleMetric(name);
    if (metric) registry.registerMetric(metric);
  }
  app.setNotFoundHandler(({ url }, reply) => {
    const allowed = METHODS.filter((method) => app.findRoute({ method, url })).join(', ');
    if (allowed) reply.header('allow', allowed);
    sendError(url, reply, allowed ? wrongMethod(allowed) : NO_ROUTE);
  });

  try {
    await app.ready();
    throwIfAborted(signal);
    const bound = await listener.listen(host, port);
    if (service.apiKey === undefined && !/^(127\.|::1$|::ffff:127\.)/.test(bound.address)) {
      const message = msg`Other machines can reach the server, and it has no API key. Set ${option('apiKey')}.`;
      warn(parsed, message);
    }
    let closing: Promise<void> | undefined;
    const close = () => (closing ??= listener.drain(drainDelay).then(() => slot.dispose()));
    const address = bound.family === 'IPv6' ? `[${bound.address}]` : bound.address;
    return { url: `http://${address}:${bound.port}`, reload, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await slot.dispose();
    throw error;
  }
}
