import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

/** Hashes are compared, so that the time taken says nothing of the key or of its length. */
export function keyCheck(apiKey: string): (headers: IncomingHttpHeaders) => boolean {
  const digest = (text: string) => hash('sha256', text, 'buffer');
  const wanted = digest(apiKey);
  return (headers) =>
    [/^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1], headers['x-api-key']].some(
      (given) => typeof given === 'string' && timingSafeEqual(digest(given), wanted),
    );
}
