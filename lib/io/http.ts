import { type IncomingHttpHeaders, STATUS_CODES } from 'node:http';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { BertmcnError, messageOf, systemCode, throwIfAborted } from '../errors.js';
import type { ProgressOptions } from '../progress.js';

const CONNECT_MS = 10_000;
const STALL_MS = 30_000;
const FIRST_BACKOFF_MS = 500;
const LONGEST_WAIT_MS = 300_000;
const ATTEMPTS = 5;
const REDIRECTS = 10;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const TRANSIENT_STATUSES = [408, 425, 429, 500, 502, 503, 504];
const BROKEN_CONNECTION = /^(ECONNRESET|EPIPE|UND_ERR_(SOCKET|BODY_TIMEOUT|RES_CONTENT_LENGTH_MISMATCH))$/;

export interface HttpOptions extends ProgressOptions {
  /** What is being fetched, for people. */
  name: string;
  /** Sent to the first address's origin only, so they may hold credentials. */
  headers?: Record<string, string>;
  /** How long the server may stay silent. Default 30 s. */
  stallMs?: number;
}

interface Request extends HttpOptions {
  method: 'GET' | 'HEAD';
  /** Sent to every origin. */
  publicHeaders?: Record<string, string>;
  /** Whether a redirect with these headers is itself the answer. */
  stopAt?: (headers: IncomingHttpHeaders) => boolean;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** Why one attempt failed, and what to do about it. `withRetries` turns the last into a `BertmcnError`. */
export class Fault extends Error {
  constructor(
    message: string,
    /** `unreachable` is retried only if the server has answered before: with no network, we fail at once. */
    readonly kind: 'transient' | 'unreachable' | 'permanent',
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

/** Sorts an error of the connection, as opposed to one of the disk or the caller. */
export function connectionFault(error: unknown): Fault {
  const code = systemCode(error) ?? '';
  if (BROKEN_CONNECTION.test(code)) {
    return new Fault(`the connection ${code.endsWith('TIMEOUT') ? 'stalled' : 'broke'}`, 'transient');
  }
  if (/CERT|SIGNATURE/.test(code)) {
    const remedy =
      "Behind a proxy that inspects TLS, name its authority's certificate in NODE_EXTRA_CA_CERTS";
    return new Fault(`the server's certificate was refused (${code}). ${remedy}`, 'permanent');
  }
  if (/^Proxy .*\b407\b/.test(messageOf(error))) {
    return new Fault(
      'the proxy wants a password. Write its address as http://user:password@host:port',
      'permanent',
    );
  }
  const detail = code === '' || code.startsWith('UND_') ? messageOf(error) : code;
  return new Fault(`the server cannot be reached (${detail})`, 'unreachable');
}

function retryAfterMs(headers: IncomingHttpHeaders): number | undefined {
  const value = header(headers, 'retry-after') ?? '';
  const wait = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

function httpUrl(address: string, base?: URL): URL | undefined {
  const url = URL.canParse(address, base?.href) ? new URL(address, base) : undefined;
  return url?.protocol === 'http:' || url?.protocol === 'https:' ? url : undefined;
}

/** As curl does, takes `host:port` to mean an HTTP proxy. */
function proxyFrom(variable: string): string {
  const value = process.env[variable.toLowerCase()] || process.env[variable] || '';
  const address = value === '' || value.includes('://') ? value : `http://${value}`;
  if (address === '' || httpUrl(address)) return address;
  throw new Fault(`${variable} is not an HTTP proxy's address. Write it as http://host:port`, 'permanent');
}

async function followRedirects(agent: Dispatcher, start: URL, request: Request): Promise<Reply> {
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
    // A body that nobody reads fails when its connection is closed.
    body.on('error', () => {});
    if (!REDIRECT_STATUSES.includes(statusCode) || !headers.location || request.stopAt?.(headers)) {
      return { status: statusCode, headers, body };
    }
    body.destroy();
    const next = httpUrl(header(headers, 'location') ?? '', url);
    if (!next || (url.protocol === 'https:' && next.protocol !== 'https:')) {
      throw new Fault('it redirects to an insecure or invalid address. Check the address', 'permanent');
    }
    url = next;
  }
  throw new Fault('it redirects in a loop. Check the address', 'permanent');
}

/** Makes one request, through the environment's proxy, and closes its connections once `read` is done. */
export async function exchange<Result>(
  address: string,
  request: Request,
  read: (reply: Reply) => Promise<Result>,
): Promise<Result> {
  const { signal, stallMs = STALL_MS } = request;
  const url = httpUrl(address);
  if (!url) throw new Fault('that is not an HTTP address. Start it with https://', 'permanent');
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
  let silence: Fault | undefined;
  const watchdog = setTimeout(() => {
    silence = new Fault('the server did not answer', 'transient');
    close();
  }, stallMs);
  try {
    const reply = await followRedirects(agent, url, request).catch((error: unknown) => {
      throw error instanceof Fault ? error : (silence ?? connectionFault(error));
    });
    clearTimeout(watchdog);
    if (TRANSIENT_STATUSES.includes(reply.status)) {
      throw new Fault(describeStatus(reply.status), 'transient', retryAfterMs(reply.headers));
    }
    return await read(reply);
  } finally {
    clearTimeout(watchdog);
    signal?.removeEventListener('abort', close);
    await close();
  }
}

function giveUp(address: string, name: string, fault: Fault): BertmcnError {
  // The rest of an address may hold a password or a signature.
  const source = httpUrl(address)?.origin ?? address;
  const remedy = {
    transient: '. Try again later',
    unreachable: '. Check the network, and set HTTPS_PROXY if you need a proxy',
    permanent: '',
  }[fault.kind];
  return new BertmcnError(
    'DOWNLOAD_FAILED',
    `Cannot download ${name} from ${source}: ${fault.message}${remedy}.`,
  );
}

/** Repeats `attempt` after each passing `Fault`. The count starts again whenever `furthest` has grown. */
export async function withRetries<Result>(
  address: string,
  { name, signal, onProgress }: HttpOptions,
  attempt: () => Promise<Result>,
  furthest = () => 0,
): Promise<Result> {
  let failures = 0;
  for (;;) {
    const before = furthest();
    try {
      return await attempt();
    } catch (error) {
      throwIfAborted(signal);
      if (!(error instanceof Fault)) throw error;
      failures = furthest() > before ? 1 : failures + 1;
      const waitMs = error.waitMs ?? FIRST_BACKOFF_MS * 2 ** (failures - 1);
      const passing = error.kind === 'transient' || (error.kind === 'unreachable' && furthest() > 0);
      if (!passing || failures === ATTEMPTS || waitMs > LONGEST_WAIT_MS) throw giveUp(address, name, error);
      const message = `${name}: ${error.message}. Trying again in ${Math.ceil(waitMs / 1000)} s.`;
      onProgress?.({ type: 'notice', level: 'info', message });
      await sleep(waitMs, undefined, { signal }).catch(() => throwIfAborted(signal));
    }
  }
}
