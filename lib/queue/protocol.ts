// What submitters and workers agree on.
//
// A job is one call's work, and its parts are shards or runs. BullMQ deals out tickets, which hold only a job's id and
// a part's number. All else is sealed in one hash for each job, which expires unless its submitter keeps it up.
import { BertmcnError, type ErrorCode, messageOf } from '../errors.js';
import type { RunResult } from '../experiments/run.js';
import { PACKAGE } from '../package.js';
import type { Task } from '../tasks/saved.js';

export interface Ticket {
  job: string;
  part: number;
}

/** What a worker must have for a job. An experiment's runs need no model. */
export interface Needs {
  model?: { task: Task; modelId: string };
  taggerId?: string;
}

export interface Shard {
  verb: 'predict' | 'annotate';
  options: object;
  items: unknown[];
}

export interface RunReply {
  result: RunResult;
  warnings: string[];
}

/** Why a part failed, or why a worker will not take it. It is sealed, as a message may quote the data. */
export interface Fault {
  code: ErrorCode;
  message: string;
  worker: string;
}

/** Another try, or another worker, would end the same way. */
export const FINAL_FAULTS: ErrorCode[] = ['INVALID_OPTION', 'BAD_DATA', 'DIVERGED'];

export function queueName({ model, taggerId }: Needs): string {
  const names = model ? [model.task, model.modelId, taggerId ?? []].flat() : ['runs'];
  return encodeURIComponent([PACKAGE.version, ...names].join('-'));
}

export function jobKey(job: string): string {
  return `bertmcn:job:${job}`;
}

/** The fields of a job's hash. */
export const FIELDS = {
  /** The job's key, sealed for one worker. */
  key: (worker: string) => `key:${worker}`,
  input: (part: number) => `input:${part}`,
  output: (part: number) => `output:${part}`,
  fault: (part: number) => `fault:${part}`,
  refusal: (part: number, worker: string) => `refusal:${part}:${worker}`,
};

/** Redis or the workers cannot do a job. */
export function unavailable(message: string): BertmcnError {
  return new BertmcnError('WORKERS_UNAVAILABLE', message);
}

export function faultOf(error: unknown, worker: string): Fault {
  const { code, message } = error instanceof BertmcnError ? error : unavailable(messageOf(error));
  return { code, message, worker };
}

export function describeNeeds({ model, taggerId }: Needs): string {
  if (!model) return 'no model';
  const task = model.task === 'normalize' ? '' : ` (task ${model.task})`;
  return `model ${model.modelId}${task}${taggerId ? ` and tagger ${taggerId}` : ''}`;
}
