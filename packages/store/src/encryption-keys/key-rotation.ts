import { Fault, messageOf, type KeyRotationResult } from '@flotilla/core';
import type { Redis } from 'ioredis';
import type { Catalog } from '../catalog/catalog.ts';
import { generateKey, idOfKey, keysOf, type Codec } from '../codec.ts';
import { hubKeys, memberKeys, parseAddress } from '../layout.ts';
import type { Nodes } from '../redis/nodes.ts';
import { pairsOf } from '../redis/pipelines.ts';
import { addToKeyFile, readKeyFile } from './key-file.ts';
import type { KeyHolder } from './key-holder.ts';
import { switchKey, swapFields, endHandover } from './scripts.ts';

const rowsPerBatch = 100;

/**
 * Moves the store to a new key while it is in use. The key is in the file before Redis names it, and no key ever leaves
 * the file, so the file opens every row wherever a crash stops the rotation.
 */
export class KeyRotation {
  constructor(
    private readonly redis: Redis,
    private readonly nodes: Nodes,
    private readonly codec: Codec,
    private readonly holder: KeyHolder,
    private readonly store: { catalog: Catalog; waitUntilDurable(): Promise<void> },
  ) {}

  async isUnderWay(): Promise<boolean> {
    return (await this.redis.hexists(hubKeys.head, 'handover')) === 1;
  }

  /** Has every hub seal with a new key from now on. Does nothing if a rotation is under way. */
  async begin(): Promise<void> {
    if (await this.isUnderWay()) return;
    await this.store.catalog.refresh();
    const key = await this.#nextKey();
    this.codec.learn(key);
    await switchKey(this.redis, [hubKeys.head], [this.codec.keyId, idOfKey(key), this.codec.handOver(key)]);
    await this.store.waitUntilDurable();
  }

  /** Ends the rotation, unless a running process lacks the key. Any hub may do so, and several at once. */
  async finish(): Promise<KeyRotationResult> {
    await this.store.catalog.refresh();
    const { keyId } = this.codec;
    const result = { keyId, keyFile: this.holder.file, waitingFor: await this.holder.lacking(keyId) };
    if (result.waitingFor.length > 0) return result;

    await this.#resealRows();
    await this.#rewrapDataKeys();
    // The log has copies of recent rows. A hub that still needed it reads everything anew.
    await this.redis.del(hubKeys.log);
    await endHandover(this.redis, [hubKeys.head], [keyId]);
    await this.store.waitUntilDurable();
    // The append-only file still has the handover and the old rows. A managed Redis may refuse the command.
    await Promise.allSettled(this.nodes.all.map((node) => node.bgrewriteaof()));
    return result;
  }

  /** Reuses a key that is ahead of the store's in the file: the user put it there, or an interrupted rotation did. */
  async #nextKey(): Promise<string> {
    const { file } = this.holder;
    if (file === undefined) throw new Fault('BadRequest', 'This hub has no key file in which to keep a new key.');
    const keys = await readKeyFile(file).then(keysOf, (): string[] => []);
    const position = keys.map(idOfKey).indexOf(this.codec.keyId);
    if (position < 0)
      throw new Fault(
        'Conflict',
        `${file} no longer has the key in use, ${this.codec.keyId}, or cannot be read. Put it back first.`,
      );
    if (position > 0 && keys[0]) return keys[0];

    const key = generateKey();
    await addToKeyFile(file, key).catch((error: unknown) => {
      const advice = 'Make the file writable, or add a key to it yourself as docs/guides/secure.md shows';
      throw new Fault('Conflict', `${messageOf(error)}. Nothing was changed. ${advice}.`);
    });
    return key;
  }

  async #resealRows(): Promise<void> {
    const batches: AsyncIterable<string[]> = this.redis.hscanStream(hubKeys.rows, { count: rowsPerBatch });
    for await (const batch of batches) {
      const swaps = pairsOf(batch).flatMap(([field, text]) => this.#swap(field, text));
      if (swaps.length > 0) await swapFields(this.redis, [hubKeys.rows], swaps);
    }
  }

  async #rewrapDataKeys(): Promise<void> {
    for (const address of await this.redis.smembers(hubKeys.members)) {
      const { config } = memberKeys(parseAddress(address));
      const node = this.nodes.of(config);
      await swapFields(node, [config], this.#swap('dataKey', await node.hget(config, 'dataKey')));
    }
  }

  #swap(field: string, text: string | null): string[] {
    const resealed = text && this.codec.reseal(text);
    return resealed ? [field, text, resealed] : [];
  }
}
