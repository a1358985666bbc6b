import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import { progressOptionsShape } from '../options.js';
import type { ProgressOptions } from '../progress.js';

export interface QueueOptions extends ProgressOptions {
  /** `redis://host:port`, `rediss://` for TLS, or `unix:///path`. Default: `BERTMCN_REDIS_URL`. */
  redis?: string;
  /** Seconds to go on without Redis, or without a worker that can do the job. Default 60. */
  wait?: number;
}

export interface Address {
  /** For messages. It has no password. */
  name: string;
  connection: { host?: string; port?: number; path?: string; tls?: object; db: number } & Partial<
    Record<'username' | 'password', string>
  >;
}

/** `addressOf` checks it, as the usual message would repeat the password. */
export const redisSchema = z.custom<string>().optional();

export const queueShape = { redis: redisSchema, wait: z.number().min(0).optional(), ...progressOptionsShape };

const REDIS_PORT = 6379;

function parseAddress(url: URL): Address | undefined {
  const { protocol, hostname, host, port, pathname, searchParams } = url;
  const [username, password] = [url.username, url.password].map(
    (part) => decodeURIComponent(part) || undefined,
  );
  if (protocol === 'unix:') {
    const path = decodeURIComponent(pathname);
    if (host || !path.startsWith('/') || [...searchParams.keys()].some((key) => key !== 'password')) return;
    return { name: path, connection: { path, db: 0, password: searchParams.get('password') ?? undefined } };
  }
  if (!/^rediss?:$/.test(protocol) || !hostname || !/^\/?\d*$/.test(pathname) || url.search || url.hash)
    return;
  const server = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || REDIS_PORT) };
  const tls = protocol === 'rediss:' && {
    tls: /^[\d.]+$|:/.test(server.host) ? {} : { servername: hostname },
  };
  return { name: host, connection: { ...server, ...tls, db: Number(pathname.slice(1)), username, password } };
}

export function addressOf(given: unknown = process.env.BERTMCN_REDIS_URL || undefined): Address {
  const refuse = (message: string) => new BertmcnError('INVALID_OPTION', message);
  if (given === undefined) throw refuse('Name a Redis server with redis (--redis) or BERTMCN_REDIS_URL.');
  try {
    const address = typeof given === 'string' && parseAddress(new URL(given));
    if (address) return address;
  } catch {
    // Node's error holds the whole URL.
  }
  throw refuse(
    "The Redis address is not valid. Write redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss:// for TLS, or unix:///PATH, with a password's signs percent-encoded.",
  );
}
