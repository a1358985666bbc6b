import { z } from 'zod';
import { BertmcnError, type Message, msg, option } from '../errors.js';
import type { DeviceOptions } from '../model/device.js';
import { progressOptionsShape } from '../options.js';
import type { ProgressOptions } from '../progress.js';
import type { Annotator } from '../tasks/annotate/index.js';
import type { Predictor } from '../tasks/normalize/index.js';
import type { PairClassifier } from '../tasks/pairs/index.js';
import type { Tagger } from '../tasks/tag/index.js';

export interface QueueOptions extends ProgressOptions {
  /** `redis://host:port`, `rediss://` for TLS, or `unix:///path`. Default: `BERTMCN_REDIS_URL`. */
  redis?: string;
  /** Seconds to wait for Redis, or for a worker that can do the job, before failing. Default 60. */
  wait?: number;
}

/** `device` and `threads` are for experiments' runs. */
export interface WorkerOptions
  extends Pick<QueueOptions, 'redis'>,
    DeviceOptions,
    Pick<ProgressOptions, 'onProgress'> {
  /** The worker takes the shards of jobs for this model. Without a model, it takes only experiments' runs. */
  model?: Predictor | Tagger | PairClassifier;
  /** The worker also takes the shards of jobs that annotate with this tagger. */
  tagger?: Tagger;
  /** The worker also takes the shards of jobs that name this annotator. Every worker has the shipped one. */
  annotator?: Annotator;
}

export interface Address {
  /** The address as shown in messages, without the password. */
  name: string;
  connection: { host?: string; port?: number; path?: string; tls?: object; db: number } & Partial<
    Record<'username' | 'password', string>
  >;
}

/** `addressOf` checks this, because a schema's error message would print the password. */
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
  const refuse = (message: Message) => new BertmcnError('INVALID_OPTION', message, { option: 'redis' });
  if (given === undefined)
    throw refuse(msg`Name a Redis server with ${option('redis')} or BERTMCN_REDIS_URL.`);
  try {
    const address = typeof given === 'string' && parseAddress(new URL(given));
    if (address) return address;
  } catch {
    // Node's error is dropped, because it holds the whole URL with its password.
  }
  throw refuse(
    "The Redis address is not valid. Write redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss:// for TLS, or unix:///PATH, with a password's signs percent-encoded.",
  );
}
