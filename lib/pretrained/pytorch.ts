import yauzl from 'yauzl';
import { BertmcnError, messageOf } from '../errors.js';
import { zipEntries } from '../io/archive.js';
import { LIMITS } from '../limits.js';
import { corruptFileError, pretrainedError, RESAVE, requireWithin } from './errors.js';
import { PickleCutOff, Unpickler } from './pickle.js';
import { namedTensors, StateDictHooks } from './state-dict.js';
import type { TensorSource } from './types.js';
import { byteSpan, ELEMENT_BYTES, readWeightFile, requireBytes, type WeightFile } from './weight-file.js';

/** A byte range of the file. */
interface Extent {
  offset: number;
  length: number;
}

interface Archive {
  root: unknown;
  storages: Map<string, Extent>;
}

/** The number that opens the first pickle of a file from before PyTorch 1.6. */
const LEGACY_MAGIC = Buffer.from('6cfc9c46f9206aa85019', 'hex');
const FIRST_READ_BYTES = 2 ** 20;
const BIG_ENDIAN = `it was written on a big-endian machine. ${RESAVE}`;

/** Locates the tensors in a `torch.save` file, in the zip or the legacy format. No code in the file is run. */
export function readPytorch(path: string): Promise<Map<string, TensorSource>> {
  return readWeightFile(path, async (file) => {
    const start = await file.read(0, Math.min(file.size, 32));
    const isZip = start.toString('latin1').startsWith('PK');
    if (!isZip && !start.includes(LEGACY_MAGIC))
      throw corruptFileError(path, 'it does not start like a PyTorch file');
    const archive = await (isZip ? readZip(file) : readLegacy(file)).catch((error: unknown) => {
      if (error instanceof BertmcnError || 'syscall' in Object(error)) throw error;
      throw corruptFileError(path, messageOf(error));
    });
    return locateTensors(path, archive);
  });
}

function locateTensors(file: string, { root, storages }: Archive): Map<string, TensorSource> {
  const tensors = new Map<string, TensorSource>();
  for (const [name, { storageKey, dtype, start, shape, strides }] of namedTensors(file, root)) {
    requireWithin(file, 'tensorAxes', shape.length);
    const storage = storages.get(storageKey);
    if (!storage) throw corruptFileError(file, `the data of ${name} is missing`);
    if (!dtype) continue;
    const tensor = { file, offset: storage.offset + start * ELEMENT_BYTES[dtype], dtype, shape, strides };
    if (tensor.offset + byteSpan(tensor) > storage.offset + storage.length) {
      throw corruptFileError(file, `${name} reaches past the end of its data`);
    }
    tensors.set(name, tensor);
  }
  return tensors;
}

async function readZip(file: WeightFile): Promise<Archive> {
  const records = await zipRecords(file);
  const read = ({ offset, length }: Extent) => {
    requireWithin(file.path, 'tensorHeaderBytes', length);
    return file.read(offset, length);
  };
  const pickle = records.get('data.pkl');
  if (!pickle) throw pretrainedError(file.path, 'this zip file is not from torch.save. Unpack it first');
  const byteOrder = records.get('byteorder');
  if (byteOrder && String(await read(byteOrder)) === 'big') throw pretrainedError(file.path, BIG_ENDIAN);
  const root = new Unpickler(file.path, await read(pickle), new StateDictHooks(file.path)).load();
  const storages = new Map([...records].map(([name, extent]) => [name.replace(/^data\//, ''), extent]));
  return { root, storages };
}

/** Locates the archive's files, by their paths below its single top folder. */
async function zipRecords(file: WeightFile): Promise<Map<string, Extent>> {
  const zip = await yauzl.openPromise(file.path, { autoClose: false });
  try {
    const records = new Map<string, Extent>();
    for (const entry of await zipEntries(zip, file.path, RESAVE)) {
      const name = entry.fileName.slice(entry.fileName.indexOf('/') + 1);
      if (!/^(data\.pkl|byteorder|data\/.+)$/.test(name)) continue;
      if (entry.compressionMethod !== 0)
        throw pretrainedError(file.path, `it has been compressed. ${RESAVE}`);
      const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
      requireBytes(file, fileDataStart + entry.compressedSize);
      records.set(name, { offset: fileDataStart, length: entry.compressedSize });
    }
    return records;
  } finally {
    zip.close();
  }
}

/** Reads the legacy format: five pickles, then each storage as an element count followed by the elements. */
async function readLegacy(file: WeightFile): Promise<Archive> {
  const hooks = new StateDictHooks(file.path);
  const { values, end } = await leadingPickles(file, hooks, 5);
  const [, , system, root, keys] = values;
  if (system instanceof Map && system.get('little_endian') === false)
    throw pretrainedError(file.path, BIG_ENDIAN);
  if (!Array.isArray(keys)) throw new Error('it has no list of storages');
  const storages = new Map<string, Extent>();
  let position = end;
  for (const key of keys) {
    const elementBytes = hooks.elementBytes.get(key);
    if (!elementBytes) throw new Error('it lists a storage that nothing uses');
    const length = Number((await file.read(position, 8)).readBigUInt64LE()) * elementBytes;
    storages.set(key, { offset: position + 8, length });
    position += 8 + length;
  }
  requireBytes(file, position);
  return { root, storages };
}

/** Reads the first `count` pickles. Their length is not stored, so it retries with more of the file until they fit. */
async function leadingPickles(file: WeightFile, hooks: StateDictHooks, count: number) {
  const most = Math.min(file.size, LIMITS.tensorHeaderBytes);
  for (let length = FIRST_READ_BYTES; ; length *= 8) {
    const unpickler = new Unpickler(file.path, await file.read(0, Math.min(length, most)), hooks);
    try {
      return { values: Array.from({ length: count }, () => unpickler.load()), end: unpickler.position };
    } catch (error) {
      if (!(error instanceof PickleCutOff)) throw error;
      if (length < most) continue;
      requireWithin(file.path, 'tensorHeaderBytes', file.size);
      throw error;
    }
  }
}
