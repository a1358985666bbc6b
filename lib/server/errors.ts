// Turns errors into HTTP responses.

import type { FastifyReply } from 'fastify';
import { BertmcnError, type ErrorCode, systemCode } from '../errors.js';
import { isFhir } from './route.js';

interface HttpError {
  status: number;
  code: ErrorCode | 'FORBIDDEN' | 'INTERNAL';
  message: string;
  option?: string;
}

export const FHIR_JSON = 'application/fhir+json; charset=utf-8';

/** A code that is not listed is the server's own fault, and gives 500. */
const HTTP_STATUSES: Partial<Record<ErrorCode, number>> = {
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

/** The FHIR `OperationOutcome` issue type for each HTTP status. */
const FHIR_ISSUE_TYPES: Record<number, string> = {
  400: 'invalid',
  401: 'login',
  403: 'forbidden',
  404: 'not-found',
  405: 'not-supported',
  413: 'too-long',
  415: 'not-supported',
  429: 'throttled',
  503: 'transient',
};

export const QUEUE_FULL: HttpError = {
  status: 429,
  code: 'QUEUE_FULL',
  message: 'The server is busy. Try again in a second.',
};

export const UNAUTHORIZED: HttpError = {
  status: 401,
  code: 'UNAUTHORIZED',
  message: 'The API key is missing or wrong. Send it as "Authorization: Bearer KEY".',
};

export const CROSS_ORIGIN: HttpError = {
  status: 403,
  code: 'FORBIDDEN',
  message: "Another site's page may not POST to this server. If it should, add its origin to allowedOrigins.",
};

export const UNKNOWN_HOST: HttpError = {
  status: 403,
  code: 'FORBIDDEN',
  message: 'The server does not answer to this host name. If it should, add the name to allowedHosts.',
};

export const NO_ROUTE: HttpError = {
  status: 404,
  code: 'NOT_FOUND',
  message: 'There is no such route. /openapi.json lists them.',
};

export function wrongMethod(allowed: string): HttpError {
  return { status: 405, code: 'UNSUPPORTED', message: `This route takes only ${allowed}.` };
}

export function toHttpError(error: unknown, bodyLimit: number): HttpError {
  if (error instanceof BertmcnError) {
    const { code, message, option } = error;
    return { status: HTTP_STATUSES[code] ?? 500, code, message, option };
  }
  const status = Number(Object(error).statusCode);
  if (status === 413) {
    const message = `The body is larger than ${bodyLimit / 2 ** 20} MiB, which is the limit. Send it in parts.`;
    return { status, code: 'LIMIT_EXCEEDED', message };
  }
  if (status === 415) {
    const message = 'The body must be JSON. Send it with "Content-Type: application/json".';
    return { status, code: 'INVALID_OPTION', message };
  }
  // Fastify's messages can quote the request, which may hold patients' text, so they are replaced.
  if (status === 400 && systemCode(error)?.startsWith('FST_ERR_CTP'))
    return { status, code: 'INVALID_OPTION', message: 'The body is not valid JSON in UTF-8.' };
  if (status >= 400 && status < 500)
    return { status, code: 'INVALID_OPTION', message: 'The request cannot be read.' };
  return { status: 500, code: 'INTERNAL', message: 'The server failed. Its log has the cause.' };
}

export function sendError(url: string, reply: FastifyReply, { status, ...error }: HttpError): FastifyReply {
  reply.code(status).removeHeader('content-disposition');
  if (status === 429 || status === 503) reply.header('retry-after', '1');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (!isFhir(url)) return reply.type('application/json; charset=utf-8').send(JSON.stringify({ error }));
  const code = FHIR_ISSUE_TYPES[status] ?? 'exception';
  const issue = [{ severity: 'error', code, diagnostics: error.message }];
  return reply.type(FHIR_JSON).send(JSON.stringify({ resourceType: 'OperationOutcome', issue }));
}
