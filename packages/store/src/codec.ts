import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  randomBytes,
  type KeyObject,
} from 'node:crypto';
import { Fault, parseJson, stringifyJson } from '@flotilla/core';

const cipherName = 'aes-256-gcm';
const ivBytes = 12;
const tagBytes = 16;

let randomPool = Buffer.alloc(0);

/** Drawn in bulk, since each call to the generator costs about as much as the encryption. */
function nextIv(): Buffer {
  if (randomPool.length === 0) randomPool = randomBytes(ivBytes * 256);
  const iv = randomPool.subarray(0, ivBytes);
  randomPool = randomPool.subarray(ivBytes);
  return iv;
}

export function generateKey(): string {
  return randomBytes(32).toString('base64');
}

/** Turns values into the text that Redis holds: JSON, or `<key ID>:<ciphertext>` where it must be secret. */
export class Codec {
  readonly keyId: string;
  readonly #key: KeyObject;

  /** @param key 32 bytes in base64. */
  constructor(key: string) {
    this.#key = createSecretKey(key, 'base64');
    this.keyId = createHmac('sha256', this.#key).update('flotilla key id').digest('hex').slice(0, 16);
  }

  plain(value: object): string {
    return stringifyJson(value);
  }

  encode(value: object, isSecret: boolean): string {
    return isSecret ? this.seal(value) : this.plain(value);
  }

  seal(value: object): string {
    const iv = nextIv();
    const cipher = createCipheriv(cipherName, this.#key, iv);
    const sealed = Buffer.concat([
      iv,
      cipher.update(stringifyJson(value), 'utf8'),
      cipher.final(),
      cipher.getAuthTag(),
    ]);
    return `${this.keyId}:${sealed.toString('base64')}`;
  }

  /** The store holds only what Flotilla wrote, so the caller's word for the type is taken. */
  decode<T extends object>(text: string): T {
    return parseJson(text.startsWith('{') ? text : this.#open(text)) as T;
  }

  requireKey(keyId: string): void {
    if (keyId === this.keyId) return;
    throw new Fault(
      'Forbidden',
      `The data in Redis is encrypted with key ${keyId}, but this is key ${this.keyId}. ` +
        'Use the data folder or --key-file of the hub that wrote it, or another Redis. Nothing was changed.',
    );
  }

  #open(text: string): string {
    const colon = text.indexOf(':');
    this.requireKey(text.slice(0, colon));
    const sealed = Buffer.from(text.slice(colon + 1), 'base64');
    const decipher = createDecipheriv(cipherName, this.#key, sealed.subarray(0, ivBytes));
    decipher.setAuthTag(sealed.subarray(-tagBytes));
    return Buffer.concat([decipher.update(sealed.subarray(ivBytes, -tagBytes)), decipher.final()]).toString();
  }
}
