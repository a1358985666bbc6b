import { type Message, textOf, withSource } from './errors.js';

/** A file is being downloaded or unpacked. */
interface DownloadProgress {
  type: 'download';
  /** What it is, for people: `all-MiniLM-L6-v2/model.safetensors`. */
  name: string;
  /** Bytes so far. */
  done: number;
  /** Bytes in all, where known. */
  total?: number;
}

/** Something that a person should read: a licence, a conflict in the data, a fallback. */
export interface Notice {
  type: 'notice';
  level: 'info' | 'warning';
  message: string;
}

/** A training step has finished. */
interface StepProgress {
  type: 'step';
  /** `held-out` is a short last pass that also learns the examples that were held out for validation. */
  stage: 'train' | 'held-out' | 'distill' | 'pretrain';
  /** Which out-of-fold run this is, from 1. Absent for the model that is returned. */
  fold?: number;
  epoch: number;
  epochs: number;
  /** Steps so far in this stage. */
  done: number;
  total: number;
  loss: number;
  learningRate: number;
}

/** An epoch has finished. */
export interface EpochProgress extends Pick<StepProgress, 'stage' | 'fold' | 'epoch' | 'epochs'> {
  type: 'epoch';
  /** The mean training loss. */
  loss: number;
  /** A tagger's `accuracy` is that of its words' tags, and its `f1` that of its entities. */
  validation?: { accuracy: number; loss: number; f1?: number };
}

export type EpochRecord = Pick<EpochProgress, 'epoch' | 'loss' | 'validation'>;

/** Names and examples are being encoded, phrases scored, or a corpus read. */
interface EncodeProgress {
  type: 'encode';
  stage: 'index' | 'evaluate' | 'corpus';
  /** Present where whole posts are counted. */
  unit?: 'posts';
  /** Phrases so far, or a corpus's tokens, whose total is not known until its end. */
  done: number;
  total?: number;
}

export type Progress = DownloadProgress | Notice | StepProgress | EpochProgress | EncodeProgress;

/** The options that every long operation takes. */
export interface ProgressOptions {
  /** Stops the operation, which then rejects with the code `ABORTED`. */
  signal?: AbortSignal;
  /** Called with each progress event and notice. The library itself prints nothing. */
  onProgress?: (event: Progress) => void;
}

export function notice(level: Notice['level'], message: Message): Notice {
  return withSource({ type: 'notice', level, message: textOf(message) }, message);
}

/** Passes every event on, and keeps the epochs of the model that is returned in `history`. */
export function recording({
  signal,
  onProgress,
}: ProgressOptions): ProgressOptions & { history: EpochRecord[] } {
  const history: EpochRecord[] = [];
  function record(event: Progress): void {
    if (event.type === 'epoch' && event.stage === 'train' && event.fold === undefined) {
      const { epoch, loss, validation } = event;
      history.push({ epoch, loss, ...(validation && { validation }) });
    }
    onProgress?.(event);
  }
  return { signal, onProgress: record, history };
}

/** Passes every event on, except the notices that are not warnings. */
export function warningsOnly({ signal, onProgress }: ProgressOptions): ProgressOptions {
  const isShown = (event: Progress) => event.type !== 'notice' || event.level === 'warning';
  return { signal, onProgress: (event) => isShown(event) && onProgress?.(event) };
}

/** Passes every event on, but each warning only once. */
export function warningOnce({ signal, onProgress }: ProgressOptions): ProgressOptions {
  const given = new Set<string>();
  function pass(event: Progress): void {
    if (event.type === 'notice' && event.level === 'warning') {
      if (given.has(event.message)) return;
      given.add(event.message);
    }
    onProgress?.(event);
  }
  return { signal, onProgress: pass };
}
