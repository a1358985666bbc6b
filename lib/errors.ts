// Errors, and the messages that they share with notices.
//
// Code and the command line spell an option differently: `batchSize` and `--batch-size`. A message that mentions
// options is therefore built from parts, as in msg`Lower ${option('batchSize')}.`. The `message` of an error or a
// notice spells them as code does, and the CLI renders the same parts as flags. Any other message is a plain string.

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

/** Literal text, or a name whose `text` is how code spells it. */
export type MessagePart =
  | string
  | { type: 'caller'; text: string }
  | { type: 'option'; text: string; name: string; value?: string | boolean };

/** Text that may mention options. Nest it in `msg`: an ordinary template keeps only its text. */
export type Message = string | { readonly parts: readonly MessagePart[] };

export function partsOf(message: Message | number): readonly MessagePart[] {
  return typeof message === 'object' ? message.parts : [String(message)];
}

function fromParts(parts: MessagePart[]): Message {
  const message = { parts, toString: () => textOf({ parts }) };
  return message;
}

/** The template tag that joins text, options and other messages. */
export function msg(literals: TemplateStringsArray, ...values: (Message | number)[]): Message {
  return fromParts(literals.flatMap((literal, index) => [literal, ...partsOf(values[index] ?? '')]));
}

export function joinMessages(messages: Message[], separator: string): Message {
  return messages.reduce((joined, next) => msg`${joined}${separator}${next}`);
}

/** Starts a message with the name of the public function that was called. The CLI leaves it out. */
export function calledAs(caller: string): Message {
  return fromParts([{ type: 'caller', text: `${caller}: ` }]);
}

/** Mentions an option, with a value if one is given: `batchSize`, `resume: false`, `head 'concept'`. */
export function option(name: string, value?: string | boolean): Message {
  const setting = typeof value === 'string' ? ` '${value}'` : value === undefined ? '' : `: ${value}`;
  return fromParts([{ type: 'option', text: name + setting, name, value }]);
}

/** Mentions an option whose name could be read as an ordinary word: `'data'`, or `option 'data'` with a prefix. */
export function quotedOption(path: string, prefix = ''): Message {
  // An index is left out of the name: the option at fault in `types.0` is `types`.
  const name = path.replace(/\.\d+\b/g, '');
  return fromParts([{ type: 'option', text: `${prefix}'${path}'`, name }]);
}

/** The message as code spells it. */
export function textOf(message: Message): string {
  return partsOf(message)
    .map((part) => (typeof part === 'string' ? part : part.text))
    .join('');
}

// The parts are kept here, so that they are no property of the errors and notices that users see.
const sources = new WeakMap<object, Message>();

/** Records the message that an error or a notice was built from. */
export function withSource<Holder extends object>(holder: Holder, message: Message): Holder {
  sources.set(holder, message);
  return holder;
}

/** The message of an error or a notice in parts, to be rendered or nested in another. */
export function sourceOf(holder: { message: string }): Exclude<Message, string> {
  return { parts: partsOf(sources.get(holder) ?? holder.message) };
}

/** Every failure of this library. The message says what to do next. */
export class BertmcnError extends Error {
  override readonly name = 'BertmcnError';
  readonly code: ErrorCode;
  /** The option at fault, as code spells it: `batchSize`. It is absent where no option is at fault. */
  declare readonly option?: string;

  /** Unless `options` names the option at fault, that of an `INVALID_OPTION` is the first that its message mentions. */
  constructor(code: ErrorCode, message: Message, options?: ErrorOptions & { option?: string }) {
    super(textOf(message), options);
    this.code = code;
    const mentioned = partsOf(message).find((part) => typeof part === 'object' && part.type === 'option');
    const atFault =
      options?.option ?? (code === 'INVALID_OPTION' ? mentioned?.name.split('.')[0] : undefined);
    if (atFault !== undefined) this.option = atFault;
    withSource(this, message);
  }
}

/** A wrong call of the public function `caller`, as `caller: cause`. */
export function invalidCall(caller: string, cause: Message, atFault?: string): BertmcnError {
  return new BertmcnError('INVALID_OPTION', msg`${calledAs(caller)}${cause}`, { option: atFault });
}

/** A wrong value of one option, as `caller: option 'name': cause`. */
export function invalidOption(caller: string, name: string, cause: Message): BertmcnError {
  return invalidCall(caller, msg`${quotedOption(name, 'option ')}: ${cause}`);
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
export function dataError(file: string, line: number | undefined, cause: Message): BertmcnError {
  return new BertmcnError('BAD_DATA', msg`${file}${line === undefined ? '' : `:${line}`}: ${cause}`);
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
    const message = `Cannot ${action} ${path}: ${missing}. Check the path.`;
    return new BertmcnError('NOT_FOUND', message, { cause: error });
  }
  const reason = FILE_FAULTS[code] ?? messageOf(error);
  return new BertmcnError('FILE_ACCESS', `Cannot ${action} ${path}: ${reason}.`, { cause: error });
}
