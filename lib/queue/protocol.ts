// The protocol between submitters and workers. A job is one call's work, and its parts are shards or runs. BullMQ
// distributes tickets, which hold only a job's id and a part's number. Everything else is encrypted in one Redis hash
// per job, which expires unless the submitter renews it.
import { BertmcnError, type ErrorCode, type Message, messageOf, msg, sourceOf } from '../errors.js';
import type { RunResult } from '../experiments/run/types.js';
import { PACKAGE } from '../package.js';
import type { Task } from '../tasks/index.js';

export interface Ticket {
  job: string;
  part: number;
}

/** What a worker must have for a job. An experiment's runs need no model. */
export interface Requirements {
  model?: { task: Task; modelId: string };
  taggerId?: string;
  annotatorId?: string;
}

export interface Shard {
  verb: 'predict' | 'annotate' | 'traits';
  options: object;
  items: unknown[];
}

export interface RunReply {
  result: RunResult;
  warnings: Message[];
}

/** Why a part failed, or why a worker refuses it. It is stored encrypted, because a message may quote the data. */
export interface Failure {
  code: ErrorCode;
  message: Message;
  option?: string;
  worker: string;
}

/** Errors that are not retried, because they would recur on any worker. */
export const PERMANENT_ERRORS: ErrorCode[] = ['INVALID_OPTION', 'BAD_DATA', 'DIVERGED'];

export function queueName({ model, taggerId, annotatorId }: Requirements): string {
  const names = model ? [model.task, model.modelId, taggerId ?? [], annotatorId ?? []].flat() : ['runs'];
  return encodeURIComponent([PACKAGE.version, ...names].join('-'));
}

export function jobKey(job: string): string {
  return `bertmcn:job:${job}`;
}

/** The fields of a job's hash. */
export const FIELDS = {
  /** The job's key, encrypted for one worker. */
  key: (worker: string) => `key:${worker}`,
  input: (part: number) => `input:${part}`,
  output: (part: number) => `output:${part}`,
  failure: (part: number) => `fault:${part}`,
  refusal: (part: number, worker: string) => `refusal:${part}:${worker}`,
};

/** The error for a job that Redis or the workers cannot do. */
export function unavailable(message: string): BertmcnError {
  return new BertmcnError('WORKERS_UNAVAILABLE', message);
}

export function failureOf(error: unknown, worker: string): Failure {
  const coded = error instanceof BertmcnError ? error : unavailable(messageOf(error));
  return { code: coded.code, message: sourceOf(coded), option: coded.option, worker };
}

/** Rebuilds a worker's error in the submitter, with `prefix` before its message. */
export function errorOf({ code, message, option }: Failure, prefix: string): BertmcnError {
  return new BertmcnError(code, msg`${prefix}${message}`, { option });
}

export function describeRequirements({ model, taggerId, annotatorId }: Requirements): string {
  if (!model) return 'no model';
  const task = model.task === 'normalize' ? '' : ` (task ${model.task})`;
  const others = [taggerId && `tagger ${taggerId}`, annotatorId && `annotator ${annotatorId}`];
  return [`model ${model.modelId}${task}`, ...others].filter(Boolean).join(' and ');
}
