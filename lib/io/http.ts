import { type IncomingHttpHeaders, STATUS_CODES } from 'node:http';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { messageOf, systemCode, throwIfAborted } from '../errors.js';
import type { ProgressOptions } from '../progress.js';

const CONNECT_MS = 10_000;
const STALL_MS = 30_000;
const REDIRECTS = 10;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const TRANSIENT_STATUSES = [408, 425, 429, 500, 502, 503, 504];
const BROKEN_CONNECTION = /^(ECONNRESET|EPIPE|UND_ERR_(SOCKET|BODY_TIMEOUT|RES_CONTENT_LENGTH_MISMATCH))$/;

export interface HttpOptions extends ProgressOptions {
  /** The name of what is being fetched, for messages. */
  name: string;
  /** Headers that may hold credentials. They are not sent to another origin after a redirect. */
  headers?: Record<string, string>;
  /** How long the server may stay silent. Default 30 s. */
  stallMs?: number;
  /** What to do about a 429, as a sentence without its full stop. */
  rateLimitAdvice?: string;
}

interface Request extends HttpOptions {
  method: 'GET' | 'HEAD';
  /** Headers that are sent to every origin. */
  publicHeaders?: Record<string, string>;
  /** Returns true for a redirect that should be returned rather than followed. */
  stopAt?: (headers: IncomingHttpHeaders) => boolean;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** The failure of one attempt. When `withRetries` gives up, it converts this to a `BertmcnError`. */
export class RequestError extends Error {
  constructor(
    message: string,
    /** `unreachable` is retried only once some bytes have arrived, so an offline machine fails at once. */
    readonly kind: 'transient' | 'unreachable' | 'permanent' = 'permanent',
    readonly waitMs?: number,
  ) {
    super(message);
  }
}

export function header(headers: IncomingHttpHeaders, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
}

export function describeStatus(status: number): string {
  return `the server answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

/** Classifies an error that the connection raised. */
export function connectionError(error: unknown): RequestError {
  const code = systemCode(error) ?? '';
  if (BROKEN_CONNECTION.test(code)) {
    return new RequestError(`the connection ${code.endsWith('TIMEOUT') ? 'stalled' : 'broke'}`, 'transient');
  }
  if (/CERT|SIGNATURE/.test(code)) {
    const remedy =
      "Behind a proxy that inspects TLS, name its authority's certificate in NODE_EXTRA_CA_CERTS";
    return new RequestError(`the server's certificate was refused (${code}). ${remedy}`);
  }
  if (/^Proxy .*\b407\b/.test(messageOf(error))) {
    return new RequestError(
      'the proxy wants a password. Write its address as http://user:password@host:port',
    );
  }
  const detail = code === '' || code.startsWith('UND_') ? messageOf(error) : code;
  return new RequestError(`the server cannot be reached (${detail})`, 'unreachable');
}

function retryAfterMs(headers: IncomingHttpHeaders): number | undefined {
  const value = header(headers, 'retry-after') ?? '';
  const wait = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

/** `RateLimit: "name";r=0;t=SECONDS` says that no requests remain until then. It may list several limits. */
function rateLimitResetMs(headers: IncomingHttpHeaders): number | undefined {
  const spent = String(headers.ratelimit ?? '')
    .split(',')
    .filter((limit) => /;\s*r=0\b/.test(limit));
  return (
    1000 * Math.max(0, ...spent.map((limit) => Number(/;\s*t=(\d+)/.exec(limit)?.[1] ?? 0))) || undefined
  );
}

function transientError({ status, headers }: HttpResponse, { rateLimitAdvice }: HttpOptions): RequestError {
  const advice = status === 429 && rateLimitAdvice ? `. ${rateLimitAdvice}` : '';
  const waitMs = retryAfterMs(headers) ?? rateLimitResetMs(headers);
  return new RequestError(describeStatus(status) + advice, 'transient', waitMs);
}

export function httpUrl(address: string, base?: URL): URL | undefined {
  const url = URL.canParse(address, base?.href) ? new URL(address, base) : undefined;
  return url?.protocol === 'http:' || url?.protocol === 'https:' ? url : undefined;
}

/** Reads a proxy variable. Like curl, it takes a bare `host:port` to be an HTTP proxy. */
function proxyFrom(variable: string): string {
  const value = process.env[variable.toLowerCase()] || process.env[variable] || '';
  const address = value === '' || value.includes('://') ? value : `http://${value}`;
  if (address === '' || httpUrl(address)) return address;
  throw new RequestError(`${variable} is not an HTTP proxy's address. Write it as http://host:port`);
}

async function followRedirects(agent: Dispatcher, start: URL, request: Request): Promise<HttpResponse> {
  let url = start;
  for (let hop = 0; hop <= REDIRECTS; hop++) {
    const { statusCode, headers, body } = await agent.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: request.method,
      headers: {
        'user-agent': 'bertmcn',
        'accept-encoding': 'identity',
        ...request.publicHeaders,
        ...(url.origin === start.origin ? request.headers : {}),
      },
    });
    // An unread body emits an error when its connection closes, which would crash the process.
    body.on('error', () => {});
    if (!REDIRECT_STATUSES.includes(statusCode) || !headers.location || request.stopAt?.(headers)) {
      return { status: statusCode, headers, body };
    }
    body.destroy();
    const next = httpUrl(header(headers, 'location') ?? '', url);
    if (!next || (url.protocol === 'https:' && next.protocol !== 'https:')) {
      throw new RequestError('it redirects to an insecure or invalid address. Check the address');
    }
    url = next;
  }
  throw new RequestError('it redirects in a loop. Check the address');
}

/** Makes one request, through the environment's proxy, and closes its connections once `read` is done. */
export async function sendRequest<Result>(
  address: string,
  request: Request,
  read: (response: HttpResponse) => Promise<Result>,
): Promise<Result> {
  const { signal, stallMs = STALL_MS } = request;
  const url = httpUrl(address);
  if (!url) throw new RequestError('that is not an HTTP address. Start it with https://');
  const { EnvHttpProxyAgent } = await import('undici');
  throwIfAborted(signal);
  const agent = new EnvHttpProxyAgent({
    httpProxy: proxyFrom('HTTP_PROXY'),
    httpsProxy: proxyFrom('HTTPS_PROXY'),
    // Many proxies allow tunnels for HTTPS alone.
    proxyTunnel: false,
    connect: { timeout: CONNECT_MS },
    headersTimeout: 0,
    bodyTimeout: stallMs,
  });
  const close = () => agent.destroy();
  signal?.addEventListener('abort', close);
  // Unlike undici's own timer, this one also covers a proxy that never opens its tunnel.
  let timeout: RequestError | undefined;
  const watchdog = setTimeout(() => {
    timeout = new RequestError('the server did not answer', 'transient');
    close();
  }, stallMs);
  try {
    const response = await followRedirects(agent, url, request).catch((error: unknown) => {
      throw error instanceof RequestError ? error : (timeout ?? connectionError(error));
    });
    clearTimeout(watchdog);
    if (TRANSIENT_STATUSES.includes(response.status)) throw transientError(response, request);
    return await read(response);
  } finally {
    clearTimeout(watchdog);
    signal?.removeEventListener('abort', close);
    await close();
  }
}
