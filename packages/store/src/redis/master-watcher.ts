import type { Socket } from 'node:net';
import { Loop } from '@flotilla/core';
import type { Dial } from './connection.ts';

export interface Master {
  address: string;
  dial: Dial;
}

/** Gives the server that has a key. undefined if none has. */
export type Masters = (key: string) => Master | undefined;

/** Finds the masters: through Sentinel, or in a Redis Cluster. */
export interface Discovery {
  readonly pollMs: number;
  /** To say that no master has changed, it may return the same function again. */
  findMasters(): Promise<Masters>;
  close(): void;
}

/**
 * Opens sockets to a key's master, and cuts them once another server is its master. A former master can go on taking
 * writes, all of which are lost. ioredis's `failoverDetector` is not enough, since it waits for one message that can be
 * missed: see "a master is left though the failover's announcement was missed" in discovery.test.ts.
 */
export class MasterWatcher {
  readonly #sockets = new Map<Socket, { key: string; address: string; checkedBy: Masters }>();
  readonly #loop: Loop;
  #finding: Promise<Masters> | undefined;

  constructor(private readonly discovery: Discovery) {
    this.#loop = new Loop(() => this.#cutStaleSockets(), { everyMs: discovery.pollMs, onError: () => {} });
    this.#loop.wake();
  }

  async dial(key: string): Promise<Socket> {
    const masters = await this.#find();
    const master = masters(key);
    if (!master) throw new Error(`no server has the key ${key}`);
    const socket = await master.dial();
    this.#sockets.set(socket, { key, address: master.address, checkedBy: masters });
    return socket.once('close', () => this.#sockets.delete(socket));
  }

  close(): void {
    void this.#loop.stop();
    this.discovery.close();
  }

  async #cutStaleSockets(): Promise<void> {
    const masters = await this.#find();
    for (const [socket, opened] of this.#sockets) {
      if (opened.checkedBy === masters) continue;
      opened.checkedBy = masters;
      const address = masters(opened.key)?.address ?? opened.address;
      if (address !== opened.address) socket.destroy(new Error('another server has become the master'));
    }
  }

  #find(): Promise<Masters> {
    return (this.#finding ??= this.discovery.findMasters().finally(() => (this.#finding = undefined)));
  }
}
