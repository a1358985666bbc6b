// Writes what torch.save writes, opcode by opcode.
import { zipped } from '../../scripts/fuzz/mutate.js';

export interface View {
  storage: number;
  start: number;
  shape: number[];
  strides: number[];
}

/** Opcodes are put together as Latin-1 text. */
export function integer(value: number): string {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return `J${bytes.toString('latin1')}`;
}

export function string(text: string): string {
  const bytes = Buffer.from(text);
  return `X${integer(bytes.length).slice(1)}${bytes.toString('latin1')}`;
}

export const tuple = (items: string[]) => `(${items.join('')}t`;
export const pickle = (body: string) => Buffer.from(`\x80\x02${body}.`, 'latin1');

export function stateDict(views: [string, View][], storages: Buffer[]): string {
  const items = views.map(([name, { storage, start, shape, strides }]) => {
    const size = integer(storages[storage].length / 4);
    const id = tuple([
      string('storage'),
      'ctorch\nFloatStorage\n',
      string(`${storage}`),
      string('cpu'),
      size,
    ]);
    const values = [`${id}Q`, integer(start), tuple(shape.map(integer)), tuple(strides.map(integer)), '\x89'];
    return `${string(name)}ctorch._utils\n_rebuild_tensor_v2\n${tuple(values)}R`;
  });
  return `ccollections\nOrderedDict\n)R(${items.join('')}u`;
}

export function zipForm(body: string, storages: Buffer[] = []): Promise<Buffer> {
  const data = storages.map((bytes, key): [string, Buffer] => [`model/data/${key}`, bytes]);
  return zipped([['model/data.pkl', pickle(body)], ...data], false);
}

export const LEGACY_START = Buffer.concat(
  ['\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19', integer(1001), '}'].map(pickle),
);

export async function legacyForm(body: string, storages: Buffer[] = []): Promise<Buffer> {
  const keys = `](${storages.map((_, key) => string(`${key}`)).join('')}e`;
  const data = storages.flatMap((bytes) => [lengthOf(bytes.length / 4), bytes]);
  return Buffer.concat([LEGACY_START, pickle(body), pickle(keys), ...data]);
}

export function lengthOf(count: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(count));
  return bytes;
}
