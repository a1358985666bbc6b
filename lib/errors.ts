/** What went wrong, for programs to branch on. Codes never change meaning; new ones may be added. */
export type ErrorCode =
  /** An option or argument is unknown, of the wrong type or out of range. */
  | 'INVALID_OPTION'
  /** A file or folder does not exist. */
  | 'NOT_FOUND'
  /** The system refused a read or a write: permissions, a full disk. */
  | 'FILE_ACCESS'
  /** A table, a terminology or an iterable of examples cannot be read as it is. */
  | 'BAD_DATA'
  /** An encoder's or a TorchScript model's files are damaged, incomplete or of an unsupported kind. */
  | 'BAD_CHECKPOINT'
  /** A saved model is damaged, or was written by a newer release. */
  | 'BAD_MODEL'
  /** An output path would overwrite the input or unrelated files. */
  | 'OUTPUT_REFUSED'
  /** A download failed, or is needed in offline mode. */
  | 'DOWNLOAD_FAILED'
  /** libtorch, the addon or a build tool is missing, or the platform is unsupported. */
  | 'SETUP_REQUIRED'
  /** The requested device cannot be used. */
  | 'DEVICE_UNAVAILABLE'
  /** This kind of model cannot do what was asked. */
  | 'UNSUPPORTED'
  /** Input is past a stated limit. */
  | 'LIMIT_EXCEEDED'
  /** Too many predictions are waiting. */
  | 'QUEUE_FULL'
  /** A request to the server lacks its API key. */
  | 'UNAUTHORIZED'
  /** The server cannot listen on its host and port. */
  | 'ADDRESS_UNAVAILABLE'
  /** Redis, or a worker that can do the job, cannot be reached. */
  | 'WORKERS_UNAVAILABLE'
  /** The model was used after `dispose()`. */
  | 'DISPOSED'
  /** The caller's `AbortSignal` fired. */
  | 'ABORTED'
  /** The training loss stopped being a finite number. */
  | 'DIVERGED'
  /** The CPU or the GPU ran out of memory. */
  | 'OUT_OF_MEMORY'
  /** libtorch failed for another reason. */
  | 'NATIVE_FAILURE';

/** Every failure of this library. The message says what to do next. */
export class BertmcnError extends Error {
  override readonly name = 'BertmcnError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function abortError(signal: AbortSignal): BertmcnError {
  return new BertmcnError('ABORTED', 'The operation was aborted.', { cause: signal.reason });
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortError(signal);
}

/** A fault in a user's data, as `file:line: cause`. Lines count from 1. */
export function dataError(file: string, line: number | undefined, cause: string): BertmcnError {
  return new BertmcnError('BAD_DATA', `${file}${line === undefined ? '' : `:${line}`}: ${cause}`);
}

const FILE_FAULTS: Record<string, string> = {
  EACCES: 'permission denied. Check its owner and mode',
  EPERM: 'permission denied. Check its owner and mode',
  EISDIR: 'it is a folder. Name a file',
  ENOTDIR: 'part of the path is a file, not a folder. Check the path',
  EROFS: 'the file system is read-only. Choose another place',
  ENOSPC: 'the disk is full. Free some space and try again',
};

/** Turns a failed file operation into a `BertmcnError` that names the path. Ours pass through. */
export function fileError(error: unknown, action: 'read' | 'write', path: string): BertmcnError {
  if (error instanceof BertmcnError) return error;
  const code = systemCode(error) ?? '';
  if (code === 'ENOENT') {
    const missing = action === 'read' ? 'it does not exist' : 'its folder does not exist';
    return new BertmcnError('NOT_FOUND', `Cannot ${action} ${path}: ${missing}. Check the path.`, {
      cause: error,
    });
  }
  const reason = FILE_FAULTS[code] ?? messageOf(error);
  return new BertmcnError('FILE_ACCESS', `Cannot ${action} ${path}: ${reason}.`, { cause: error });
}
