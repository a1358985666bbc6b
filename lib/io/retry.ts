import { setTimeout as sleep } from 'node:timers/promises';
import pRetry, { type RetryContext } from 'p-retry';
import { BertmcnError, throwIfAborted } from '../errors.js';
import { type HttpOptions, httpUrl, RequestError } from './http.js';
import { inform } from './notices.js';

const FIRST_BACKOFF_MS = 500;
const LONGEST_WAIT_MS = 300_000;
const RETRIES = 4;

const REMEDIES = {
  transient: '. Try again later',
  unreachable: '. Check the network, and set HTTPS_PROXY if you need a proxy',
  permanent: '',
};

/**
 * Retries `attempt` after transient failures, waiting as long as the server asks or else with exponential
 * backoff. An attempt that increases `furthest`, the number of bytes downloaded, does not use up a retry.
 */
export async function withRetries<Result>(
  address: string,
  options: HttpOptions,
  { attempt, furthest = () => 0 }: { attempt(): Promise<Result>; furthest?(): number },
): Promise<Result> {
  const { name, signal } = options;
  let bytesBefore = 0;
  async function shouldRetry({ error, retriesConsumed }: RetryContext): Promise<boolean> {
    if (!(error instanceof RequestError) || signal?.aborted) return false;
    const waitMs = error.waitMs ?? FIRST_BACKOFF_MS * 2 ** retriesConsumed;
    const isTransient = error.kind === 'transient' || (error.kind === 'unreachable' && furthest() > 0);
    if (!isTransient || waitMs > LONGEST_WAIT_MS) return false;
    inform(options, `${name}: ${error.message}. Trying again in ${Math.ceil(waitMs / 1000)} s.`);
    bytesBefore = furthest();
    return sleep(waitMs, true, { signal });
  }
  const shouldConsumeRetry = ({ error }: RetryContext) =>
    !(error instanceof RequestError && furthest() > bytesBefore);
  try {
    // p-retry's own delay is off, because it cannot follow `Retry-After`.
    return await pRetry(attempt, { retries: RETRIES, minTimeout: 0, shouldRetry, shouldConsumeRetry });
  } catch (error) {
    throwIfAborted(signal);
    if (!(error instanceof RequestError)) throw error;
    // Only the origin is shown, because the rest of a URL may hold a password or a signature.
    const message = `Cannot download ${name} from ${httpUrl(address)?.origin ?? address}: ${error.message}`;
    throw new BertmcnError('DOWNLOAD_FAILED', `${message}${REMEDIES[error.kind]}.`);
  }
}
