// How a failure becomes a response.
import type { FastifyReply } from 'fastify';
import { BertmcnError, type ErrorCode, systemCode } from '../errors.js';
import { isFhir } from './route.js';

export interface Failure {
  status: number;
  code: ErrorCode | 'INTERNAL';
  message: string;
}

export const FHIR_JSON = 'application/fhir+json; charset=utf-8';

/** Any other code is the server's own fault: 500. */
const STATUSES: Partial<Record<ErrorCode, number>> = {
  INVALID_OPTION: 400,
  BAD_DATA: 400,
  UNAUTHORIZED: 401,
  NOT_FOUND: 404,
  LIMIT_EXCEEDED: 413,
  UNSUPPORTED: 422,
  QUEUE_FULL: 429,
  ABORTED: 499,
  DISPOSED: 503,
  OUT_OF_MEMORY: 503,
};

/** FHIR's issue types. */
const ISSUES: Record<number, string> = {
  400: 'invalid',
  401: 'login',
  404: 'not-found',
  405: 'not-supported',
  413: 'too-long',
  415: 'not-supported',
  429: 'throttled',
  503: 'transient',
};

export const QUEUE_FULL: Failure = {
  status: 429,
  code: 'QUEUE_FULL',
  message: 'The server is busy. Try again in a second.',
};

export const UNAUTHORIZED: Failure = {
  status: 401,
  code: 'UNAUTHORIZED',
  message: 'The API key is missing or wrong. Send it as "Authorization: Bearer KEY".',
};

export const NO_ROUTE: Failure = {
  status: 404,
  code: 'NOT_FOUND',
  message: 'There is no such route. /openapi.json lists them.',
};

export function wrongMethod(allowed: string): Failure {
  return { status: 405, code: 'UNSUPPORTED', message: `This route takes only ${allowed}.` };
}

export function failureOf(error: unknown, bodyLimit: number): Failure {
  if (error instanceof BertmcnError)
    return { status: STATUSES[error.code] ?? 500, code: error.code, message: error.message };
  const status = Number(Object(error).statusCode);
  if (status === 413) {
    const message = `The body is larger than ${bodyLimit / 2 ** 20} MiB, which is the limit. Send it in parts.`;
    return { status, code: 'LIMIT_EXCEEDED', message };
  }
  if (status === 415) {
    const message = 'The body must be JSON. Send it with "Content-Type: application/json".';
    return { status, code: 'INVALID_OPTION', message };
  }
  // Fastify's own words can quote the request.
  if (status === 400 && systemCode(error)?.startsWith('FST_ERR_CTP'))
    return { status, code: 'INVALID_OPTION', message: 'The body is not valid JSON in UTF-8.' };
  if (status >= 400 && status < 500)
    return { status, code: 'INVALID_OPTION', message: 'The request cannot be read.' };
  return { status: 500, code: 'INTERNAL', message: 'The server failed. Its log has the cause.' };
}

export function refuse(url: string, reply: FastifyReply, { status, code, message }: Failure): FastifyReply {
  reply.code(status).removeHeader('content-disposition');
  if (status === 429 || status === 503) reply.header('retry-after', '1');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (!isFhir(url))
    return reply.type('application/json; charset=utf-8').send(JSON.stringify({ error: { code, message } }));
  const issue = [{ severity: 'error', code: ISSUES[status] ?? 'exception', diagnostics: message }];
  return reply.type(FHIR_JSON).send(JSON.stringify({ resourceType: 'OperationOutcome', issue }));
}
