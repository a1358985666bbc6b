import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

/** Returns a check of a request's headers. It compares hashes, so its timing reveals neither the key nor its length. */
export function createKeyCheck(apiKey: string): (headers: IncomingHttpHeaders) => boolean {
  const digest = (text: string) => hash('sha256', text, 'buffer');
  const wanted = digest(apiKey);
  return (headers) =>
    [/^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1], headers['x-api-key']].some(
      (given) => typeof given === 'string' && timingSafeEqual(digest(given), wanted),
    );
}
