// Redis copies what it holds to dumps, append-only files, replicas and its slow log, where deleting does not reach.
// So it gets only ciphertext, and the keys live in the memory of the submitter and of the workers.
import {
  createCipheriv,
  createDecipheriv,
  generateKeyPair,
  type KeyObject,
  privateDecrypt,
  publicEncrypt,
  randomBytes,
} from 'node:crypto';
import { promisify } from 'node:util';
import { constants, deflateRaw, inflateRaw } from 'node:zlib';
import { BertmcnError, msg, option } from '../errors.js';
import { QUEUE_LIMITS } from '../limits.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const HEAD_BYTES = NONCE_BYTES + 16;

export async function createKeyPair(): Promise<{ publicKey: string; privateKey: KeyObject }> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 3072 });
  return { publicKey: publicKey.export({ type: 'spki', format: 'pem' }).toString(), privateKey };
}

function jsonOf(value: unknown): Buffer {
  try {
    const bytes = Buffer.from(JSON.stringify(value));
    if (bytes.length <= QUEUE_LIMITS.messageBytes) return bytes;
  } catch (error) {
    // A RangeError means that the JSON is longer than a string can be.
    if (!(error instanceof RangeError)) throw error;
  }
  const cause = `A shard, a run or its result may have ${QUEUE_LIMITS.messageBytes} bytes`;
  throw new BertmcnError('LIMIT_EXCEEDED', msg`${cause}. Do work of this size without ${option('redis')}.`);
}

/** One job's AES key. Each message is authenticated with its field's name, so that parts' results cannot be swapped. */
export class JobKey {
  readonly #secret: Buffer;

  constructor(secret: Buffer = randomBytes(32)) {
    this.#secret = secret;
  }

  static from(grant: Buffer, privateKey: KeyObject): JobKey {
    return new JobKey(privateDecrypt({ key: privateKey, oaepHash: 'sha256' }, grant));
  }

  /** Encrypts this key for one worker, which recovers it with `JobKey.from`. */
  grantTo(publicKey: string): Buffer {
    return publicEncrypt({ key: publicKey, oaepHash: 'sha256' }, this.#secret);
  }

  async encrypt(field: string, value: unknown): Promise<Buffer> {
    const compressed = await promisify(deflateRaw)(jsonOf(value), { level: constants.Z_BEST_SPEED });
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#secret, nonce).setAAD(Buffer.from(field));
    const body = [cipher.update(compressed), cipher.final()];
    return Buffer.concat([nonce, cipher.getAuthTag(), ...body]);
  }

  async decrypt<Value>(field: string, encrypted: Buffer): Promise<Value> {
    let compressed: Buffer;
    try {
      const decipher = createDecipheriv(CIPHER, this.#secret, encrypted.subarray(0, NONCE_BYTES));
      decipher.setAAD(Buffer.from(field)).setAuthTag(encrypted.subarray(NONCE_BYTES, HEAD_BYTES));
      compressed = Buffer.concat([decipher.update(encrypted.subarray(HEAD_BYTES)), decipher.final()]);
    } catch {
      throw new BertmcnError('BAD_DATA', `The job's ${field} was changed in Redis. Run the job again.`);
    }
    return JSON.parse((await promisify(inflateRaw)(compressed)).toString());
  }
}
