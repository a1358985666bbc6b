// Keeps other sites' pages from using the server through a visitor's browser.

import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { msg, option } from '../errors.js';
import { header, httpUrl } from '../io/http.js';
import { warn } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { CROSS_ORIGIN, sendError, UNKNOWN_HOST } from './errors.js';

export interface GuardOptions {
  /**
   * The host names that the server answers to, beside `localhost` and IP addresses. Any other `Host` gets 403.
   * Default: all, with a warning at the first such request if there is no `apiKey`.
   */
  allowedHosts?: string[];
  /** Other origins whose pages may POST to a server that has no `apiKey`, such as `'https://app.example.org'`. */
  allowedOrigins?: string[];
}

/** The name in a `Host` header, in lower case and without its port. */
function hostnameOf(host: string): string | undefined {
  return /[/@*?#\\]/.test(host) ? undefined : httpUrl(`http://${host}`)?.hostname.replace(/\.$/, '');
}

export const guardShape = {
  allowedHosts: z
    .array(z.string().refine(hostnameOf, 'expected a host name, such as coding.example.org'))
    .optional(),
  allowedOrigins: z
    .array(z.string().refine(httpUrl, 'expected an origin, such as https://app.example.org'))
    .optional(),
};

/** Another site can point its own name at this machine (DNS rebinding), but it cannot serve a page under these. */
function isDirect(hostname: string): boolean {
  return hostname === 'localhost' || isIP(hostname.replace(/^\[|\]$/g, '')) > 0;
}

/**
 * Over HTTPS and on localhost, a browser says whether the page is the server's own, whatever a proxy does to `Host`.
 * Elsewhere the page's origin is compared with the hosts that the request was sent to.
 */
function isCrossOrigin(headers: IncomingHttpHeaders, hostnames: Set<string | undefined>): boolean {
  const site = header(headers, 'sec-fetch-site');
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  if (headers.origin === undefined) return false;
  const page = httpUrl(headers.origin);
  if (!page) return true;
  const forwarded = /\bhost="?([^";,]+)/i.exec(headers.forwarded ?? '')?.[1];
  const hosts = [headers.host, forwarded, ...(header(headers, 'x-forwarded-host')?.split(',') ?? [])];
  const isOwn = hosts.some((host) => host && httpUrl(`${page.protocol}//${host.trim()}`)?.host === page.host);
  return !isOwn && (isDirect(page.hostname) || !hostnames.has(page.hostname));
}

export function guardAgainstOtherSites(
  app: FastifyInstance,
  options: GuardOptions & ProgressOptions & { apiKey?: string },
): void {
  const { allowedHosts, allowedOrigins = [], apiKey } = options;
  const hostnames = new Set(allowedHosts?.map(hostnameOf));
  const origins = new Set(allowedOrigins.map((origin) => httpUrl(origin)?.origin));
  let hasWarned = false;
  /** Nearly all requests have the same `Host`, which is slow to parse. */
  let lastAdmitted: string | undefined;

  function admitsHost(host: string): boolean {
    const hostname = hostnameOf(host);
    if (hostname && (isDirect(hostname) || hostnames.has(hostname))) return true;
    if (allowedHosts) return false;
    if (apiKey === undefined && !hasWarned) {
      const cause = `The server has no API key, and answers to any host name, such as ${hostname ?? 'an invalid one'}`;
      warn(options, msg`${cause}. So another site's page could use it. Set ${option('allowedHosts')}.`);
      hasWarned = true;
    }
    return true;
  }

  app.addHook('onRequest', ({ method, url, headers }, reply, done) => {
    // Another site's page cannot know the key.
    const isExposed = method === 'POST' && apiKey === undefined && !origins.has(headers.origin);
    const { host = 'localhost' } = headers;
    if (host !== lastAdmitted && !admitsHost(host)) return void sendError(url, reply, UNKNOWN_HOST);
    lastAdmitted = host;
    if (isExposed && isCrossOrigin(headers, hostnames)) sendError(url, reply, CROSS_ORIGIN);
    else done();
  });
}
