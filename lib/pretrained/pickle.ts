import { requireNesting } from '../io/bounds.js';
import { requireWithin } from './errors.js';

/** Resolves the objects that a pickle refers to. The unpickler never looks up or calls anything else. */
export interface PickleHooks {
  /** Returns the value of `module.name`. A pickle can call only the functions returned from here. */
  global(name: string): unknown;
  persistent(id: unknown): unknown;
}

/** The bytes ended before the pickle did. */
export class PickleCutOff extends Error {}

/**
 * Reads the data opcodes of Python's binary pickles, protocols 2 to 5. Dictionaries become `Map`s, and lists
 * and tuples become arrays. Malformed input throws a plain `Error`, and an exceeded limit a `BertmcnError`.
 */
export class Unpickler {
  /** The first byte not yet read. */
  position = 0;
  #stack: unknown[] = [];
  #outerStacks: unknown[][] = [];
  #memo = new Map<number, unknown>();
  #steps = 0;

  constructor(
    private readonly file: string,
    private readonly bytes: Buffer,
    private readonly hooks: PickleHooks,
  ) {}

  /** Reads the next pickle. */
  load(): unknown {
    [this.#stack, this.#outerStacks, this.#memo] = [[], [], new Map()];
    for (let opcode = this.#unsigned(1); opcode !== STOP; opcode = this.#unsigned(1)) {
      this.#spend(1);
      const makeValue = this.#values[opcode];
      const act = this.#actions[opcode];
      if (makeValue) this.#push(makeValue());
      else if (act) act();
      else throw new Error(`unknown pickle opcode 0x${opcode.toString(16)} at byte ${this.position - 1}`);
    }
    return this.#pop(1)[0];
  }

  /** Opcodes that push a value, with their names in Python's `pickletools`. */
  readonly #values: Record<number, (() => unknown) | undefined> = {
    /* NONE */ 78: () => null,
    /* NEWTRUE */ 136: () => true,
    /* NEWFALSE */ 137: () => false,
    /* BININT1 */ 75: () => this.#unsigned(1),
    /* BININT2 */ 77: () => this.#unsigned(2),
    /* BININT */ 74: () => this.#take(4).readInt32LE(),
    /* LONG1 */ 138: () => signedInteger(this.#sized(1)),
    /* BINFLOAT */ 71: () => this.#take(8).readDoubleBE(),
    /* SHORT_BINUNICODE */ 140: () => this.#sized(1).toString(),
    /* BINUNICODE */ 88: () => this.#sized(4).toString(),
    /* SHORT_BINSTRING */ 85: () => this.#sized(1).toString(),
    /* BINSTRING */ 84: () => this.#sized(4).toString(),
    /* SHORT_BINBYTES */ 67: () => this.#sized(1),
    /* BINBYTES */ 66: () => this.#sized(4),
    /* EMPTY_DICT */ 125: () => new Map(),
    /* EMPTY_LIST */ 93: () => [],
    /* EMPTY_TUPLE */ 41: () => [],
    /* TUPLE1 */ 133: () => this.#pop(1),
    /* TUPLE2 */ 134: () => this.#pop(2),
    /* TUPLE3 */ 135: () => this.#pop(3),
    /* TUPLE */ 116: () => this.#popToMark(),
    /* BINGET */ 104: () => this.#memo.get(this.#unsigned(1)),
    /* LONG_BINGET */ 106: () => this.#memo.get(this.#unsigned(4)),
    /* GLOBAL */ 99: () => this.hooks.global(`${this.#line()}.${this.#line()}`),
    /* STACK_GLOBAL */ 147: () => this.hooks.global(this.#pop(2).map(asName).join('.')),
    /* BINPERSID */ 81: () => this.hooks.persistent(this.#pop(1)[0]),
    /* REDUCE */ 82: () => this.#call(),
  };

  readonly #actions: Record<number, (() => unknown) | undefined> = {
    /* PROTO */ 128: () => this.#take(1),
    /* FRAME */ 149: () => this.#take(8),
    /* MARK */ 40: () => this.#mark(),
    /* BINPUT */ 113: () => this.#memo.set(this.#unsigned(1), this.#stack.at(-1)),
    /* LONG_BINPUT */ 114: () => this.#memo.set(this.#unsigned(4), this.#stack.at(-1)),
    /* MEMOIZE */ 148: () => this.#memo.set(this.#memo.size, this.#stack.at(-1)),
    /* APPEND */ 97: () => this.#append(this.#pop(1)),
    /* APPENDS */ 101: () => this.#append(this.#popToMark()),
    /* SETITEM */ 115: () => this.#setItems(this.#pop(2)),
    /* SETITEMS */ 117: () => this.#setItems(this.#popToMark()),
    // BUILD sets an object's attributes, such as a state dict's `_metadata`, which are not needed.
    /* BUILD */ 98: () => this.#pop(1),
  };

  #spend(steps: number): void {
    this.#steps += steps;
    requireWithin(this.file, 'tensorHeaderItems', this.#steps);
  }

  #take(length: number): Buffer {
    if (this.position + length > this.bytes.length) throw new PickleCutOff('its pickle ends early');
    this.position += length;
    return this.bytes.subarray(this.position - length, this.position);
  }

  #unsigned(width: number): number {
    return this.#take(width).readUIntLE(0, width);
  }

  #sized(width: number): Buffer {
    return this.#take(this.#unsigned(width));
  }

  #line(): string {
    const end = this.bytes.indexOf('\n', this.position);
    const line = this.#take(end < 0 ? Infinity : end + 1 - this.position);
    return line.toString().trimEnd();
  }

  /** A method, so that `#stack` is read after the value is made. Making a tuple replaces the stack. */
  #push(value: unknown): void {
    this.#stack.push(value);
  }

  #pop(count: number): unknown[] {
    if (this.#stack.length < count) throw new Error('its pickle takes a value that it never gave');
    return this.#stack.splice(-count);
  }

  #mark(): void {
    requireNesting(this.#outerStacks.push(this.#stack), this.file);
    this.#stack = [];
  }

  #popToMark(): unknown[] {
    const items = this.#stack;
    const outer = this.#outerStacks.pop();
    if (!outer) throw new Error('its pickle closes a group that it never opened');
    this.#stack = outer;
    return items;
  }

  #append(items: unknown[]): void {
    const list = this.#stack.at(-1);
    if (!Array.isArray(list)) throw new Error('its pickle appends to something that is not a list');
    for (const item of items) list.push(item);
  }

  #setItems(items: unknown[]): void {
    const dictionary = this.#stack.at(-1);
    if (!(dictionary instanceof Map)) throw new Error('its pickle sets a key outside a dictionary');
    for (let index = 0; index < items.length; index += 2) dictionary.set(items[index], items[index + 1]);
  }

  #call(): unknown {
    const [callee, values] = this.#pop(2);
    if (typeof callee !== 'function' || !Array.isArray(values))
      throw new Error('its pickle makes a bad call');
    // Arguments count as steps, because the memo lets a few bytes pass the same long list many times.
    for (const value of values) this.#spend(Array.isArray(value) ? value.length : 1);
    return callee(values);
  }
}

const STOP = 0x2e;

function asName(value: unknown): string {
  return typeof value === 'string' ? value : '?';
}

function signedInteger(littleEndian: Buffer): number {
  const unsigned = littleEndian.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  return Number(BigInt.asIntN(8 * littleEndian.length, unsigned));
}
