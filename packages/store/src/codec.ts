import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  randomBytes,
  timingSafeEqual,
  type KeyObject,
} from 'node:crypto';
import { Fault, parseJson, stringifyJson } from '@flotilla/core';
import { compress, decompress } from './compression.ts';

const cipherName = 'aes-256-gcm';
const ivBytes = 12;
const tagBytes = 16;

let randomPool = Buffer.alloc(0);

/** IVs are drawn in bulk, since each call to the generator costs about as much as the encryption. */
function nextIv(): Buffer {
  if (randomPool.length === 0) randomPool = randomBytes(ivBytes * 256);
  const iv = randomPool.subarray(0, ivBytes);
  randomPool = randomPool.subarray(ivBytes);
  return iv;
}

export function generateKey(): string {
  return randomBytes(32).toString('base64');
}

/** Keys of 32 bytes in base64, newest first, with spaces between them. Most often there is one. */
export type KeyRing = string;

export const keysOf = (ring: KeyRing): string[] => ring.split(' ');

export function idOfKey(key: string): string {
  return createHmac('sha256', Buffer.from(key, 'base64')).update('flotilla key id').digest('hex').slice(0, 16);
}

function signatureOf(text: string, key: KeyObject): string {
  return createHmac('sha256', key).update(`flotilla signature ${text}`).digest('hex').slice(0, 14);
}

/** Turns values into the text that Redis holds: JSON or, when *sealed* (encrypted), `<key ID>:<ciphertext>`. */
export class Codec {
  /** The ID of the oldest key, which a rotation does not change. */
  readonly firstKeyId: string;
  /** By ID, oldest first. An older key still decrypts what it encrypted. */
  readonly #keys = new Map<string, KeyObject>();
  #keyId: string;

  constructor(ring: KeyRing) {
    this.learn(ring);
    const ids = [...this.#keys.keys()];
    this.firstKeyId = ids[0] ?? '';
    this.#keyId = ids.at(-1) ?? '';
  }

  /** The ID of the key that encrypts: the newest, until `follow` names another. */
  get keyId(): string {
    return this.#keyId;
  }

  get ring(): KeyRing {
    const keys = [...this.#keys.values()].map((key) => key.export().toString('base64'));
    return keys.reverse().join(' ');
  }

  learn(ring: KeyRing): void {
    for (const key of keysOf(ring).reverse()) this.#keys.set(idOfKey(key), createSecretKey(key, 'base64'));
  }

  /** Makes a *handover*: the new key of a rotation, sealed with the key that it replaces. */
  handOver(key: string): string {
    return this.seal({ key });
  }

  /** Learns the key in a handover, if a key of this ring sealed it. */
  takeOver(handover: string | undefined): void {
    const opened = this.unseal<{ key: string }>(handover ?? '');
    if (typeof opened === 'object') this.learn(opened.key);
  }

  /** Seals with the store's key from now on. */
  follow(keyId: string, handover?: string): void {
    if (!this.#keys.has(keyId)) this.takeOver(handover);
    this.requireKey(keyId);
    this.#keyId = keyId;
  }

  plain(value: object): string {
    return stringifyJson(value);
  }

  encode(value: object, isSecret: boolean): string {
    return isSecret ? this.seal(value) : this.plain(value);
  }

  seal(value: object): string {
    return this.#seal(stringifyJson(value));
  }

  /** Sealed and compressed. */
  pack(value: object): string {
    return this.#seal(compress(stringifyJson(value)));
  }

  /** Reads what `pack` or `plain` gave. Give a limit in bytes for text that another writer packed. */
  unpack<T extends object>(text: string, maxOutputLength?: number): T {
    return this.decode(text.startsWith('{') ? text : decompress(this.#open(text), maxOutputLength));
  }

  /** The same content, sealed with the current key. undefined if the text already is, or is not sealed. */
  reseal(text: string): string | undefined {
    return /^[0-9a-f]{16}:/.test(text) && !text.startsWith(this.#keyId) ? this.#seal(this.#open(text)) : undefined;
  }

  /** The store holds only what Flotilla wrote, so the type is not checked. */
  decode<T extends object>(text: string): T {
    return parseJson(text.startsWith('{') ? text : this.#open(text).toString()) as T;
  }

  /** Opens sealed text from an untrusted source. 'foreign' means that its key is not in the ring. */
  unseal<T extends object>(text: string): T | 'foreign' | 'damaged' {
    const [, keyId, sealed = ''] = /^([0-9a-f]{16}):(.*)$/s.exec(text) ?? [];
    if (!keyId || Buffer.from(sealed, 'base64').toString('base64') !== sealed) return 'damaged';
    if (!this.#keys.has(keyId)) return 'foreign';
    try {
      return this.decode<T>(text);
    } catch {
      return 'damaged';
    }
  }

  /** A signature that is short enough for a label. */
  sign(text: string): string {
    return signatureOf(text, this.requireKey(this.#keyId));
  }

  /** Whether any key of the ring made this signature. */
  hasSigned(text: string, signature: string): boolean {
    const given = Buffer.from(signature);
    const made = [...this.#keys.values()].map((key) => Buffer.from(signatureOf(text, key)));
    return made.some((one) => one.length === given.length && timingSafeEqual(one, given));
  }

  requireKey(keyId: string): KeyObject {
    const key = this.#keys.get(keyId);
    if (key) return key;
    throw new Fault(
      'Forbidden',
      `The data in Redis is encrypted with key ${keyId}, but this is key ${this.keyId}. ` +
        'Use the data folder or --key-file of the hub that wrote it, as it is since the last rotation, or another Redis. Nothing was changed.',
    );
  }

  /** Seals without the key's ID and without base64. Only for a cluster's key, which is never rotated. */
  sealBytes(content: string | Buffer): Buffer {
    const iv = nextIv();
    const cipher = createCipheriv(cipherName, this.requireKey(this.#keyId), iv);
    return Buffer.concat([iv, cipher.update(content), cipher.final(), cipher.getAuthTag()]);
  }

  openBytes(sealed: Buffer, keyId = this.#keyId): Buffer {
    const decipher = createDecipheriv(cipherName, this.requireKey(keyId), sealed.subarray(0, ivBytes));
    decipher.setAuthTag(sealed.subarray(-tagBytes));
    return Buffer.concat([decipher.update(sealed.subarray(ivBytes, -tagBytes)), decipher.final()]);
  }

  #seal(content: string | Buffer): string {
    return `${this.#keyId}:${this.sealBytes(content).toString('base64')}`;
  }

  #open(text: string): Buffer {
    const colon = text.indexOf(':');
    return this.openBytes(Buffer.from(text.slice(colon + 1), 'base64'), text.slice(0, colon));
  }
}
