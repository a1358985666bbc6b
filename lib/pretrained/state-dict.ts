import { z } from 'zod';
import { pretrainedError, RESAVE, requireWithin } from './errors.js';
import type { PickleHooks } from './pickle.js';
import type { DType } from './types.js';
import { ELEMENT_BYTES } from './weight-file.js';

/** Each storage class's dtype. Unsupported ones give only their element size, so that they can be skipped. */
const STORAGE_TYPES = new Map<string, DType | number>([
  ['FloatStorage', 'float32'],
  ['HalfStorage', 'float16'],
  ['BFloat16Storage', 'bfloat16'],
  ['DoubleStorage', 'float64'],
  ['IntStorage', 'int32'],
  ['LongStorage', 'int64'],
  ['ShortStorage', 2],
  ['CharStorage', 1],
  ['ByteStorage', 1],
  ['BoolStorage', 1],
]);

/** A class, so that a pickle cannot pass off its own data as a storage type. */
class StorageType {
  constructor(readonly element: DType | number) {}
}

const count = z.int().nonnegative();

/** Before PyTorch 0.4.1, a storage could be a view of another, given as its own key, start and length. */
const viewSchema = z.tuple([z.string(), count, count]).nullish();
const storageType = z.instanceof(StorageType);
const idSchema = z.tuple([z.literal('storage'), storageType, z.string(), z.string(), count, viewSchema]);
const storageSchema = z.object({ key: z.string(), type: storageType, start: count });
const tensorSchema = z
  .tuple([storageSchema, count, z.array(count), z.array(count)], z.unknown())
  .refine(([, , shape, strides]) => shape.length === strides.length);
const pairsSchema = z.array(z.tuple([z.unknown(), z.unknown()])).default([]);

/** A view into a storage, which other tensors may share. */
class StoredTensor {
  readonly storageKey: string;
  readonly dtype?: DType;
  /** In elements. */
  readonly start: number;
  readonly shape: number[];
  readonly strides: number[];

  constructor(values: unknown[]) {
    const [storage, start, shape, strides] = parse(tensorSchema, values, 'a tensor');
    this.storageKey = storage.key;
    this.dtype = typeof storage.type.element === 'string' ? storage.type.element : undefined;
    this.start = storage.start + start;
    this.shape = shape;
    this.strides = strides;
  }
}

const CALLABLES = new Map<string, (values: unknown[]) => unknown>([
  ['collections.OrderedDict', ([pairs]) => new Map(parse(pairsSchema, pairs, 'a dictionary'))],
  ['torch._utils._rebuild_tensor', (values) => new StoredTensor(values)],
  ['torch._utils._rebuild_tensor_v2', (values) => new StoredTensor(values)],
  ['torch._utils._rebuild_parameter', ([tensor]) => tensor],
  ['torch._utils._rebuild_parameter_with_state', ([tensor]) => tensor],
]);

function parse<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (!result.success) throw new Error(`its pickle describes ${what} wrongly`);
  return result.data;
}

/** Lets a pickle build dictionaries of tensors and nothing else, and notes the storages that it names. */
export class StateDictHooks implements PickleHooks {
  /** Bytes in an element, by storage key. */
  readonly elementBytes = new Map<string, number>();

  constructor(private readonly file: string) {}

  global(name: string): unknown {
    const storage = STORAGE_TYPES.get(name.match(/^torch\.(?:cuda\.)?(\w+)$/)?.[1] ?? '');
    const value = storage ? new StorageType(storage) : CALLABLES.get(name);
    if (value) return value;
    const cause = `it asks for the Python object ${JSON.stringify(name.slice(0, 200))}, and only plain tensors are read. ${RESAVE}`;
    throw pretrainedError(this.file, cause);
  }

  persistent(id: unknown): z.output<typeof storageSchema> {
    const [, type, key, , , view] = parse(idSchema, id, 'a storage');
    this.elementBytes.set(key, typeof type.element === 'string' ? ELEMENT_BYTES[type.element] : type.element);
    return { key, type, start: view?.[1] ?? 0 };
  }
}

/** Flattens nested dictionaries into tensors by dotted path, so a nested state dict only gains a prefix. */
export function namedTensors(file: string, root: unknown): Map<string, StoredTensor> {
  const tensors = new Map<string, StoredTensor>();
  const dictionaries = new Map(root instanceof Map ? [[root, '']] : []);
  for (const [dictionary, prefix] of dictionaries) {
    for (const [key, value] of dictionary) {
      if (typeof key !== 'string' || !(value instanceof StoredTensor || value instanceof Map)) continue;
      // Limiting the name's length also limits how deeply dictionaries can nest.
      requireWithin(file, 'tensorNameLength', prefix.length + key.length);
      if (value instanceof StoredTensor) tensors.set(prefix + key, value);
      else if (!dictionaries.has(value)) dictionaries.set(value, `${prefix}${key}.`);
    }
  }
  return tensors;
}
