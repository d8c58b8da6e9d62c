import type { Socket } from 'node:net';
import { Loop } from '@flotilla/core';
import type { Dial } from './connection.ts';

export interface Master {
  address: string;
  dial: Dial;
}

/** Finds the server that has the hub's own keys: through Sentinel, or in a Redis Cluster. */
export interface Discovery {
  readonly pollMs: number;
  findMaster(): Promise<Master>;
  close(): void;
}

/**
 * Opens sockets to the master, and cuts them once another server is the master. A former master can go on taking
 * writes, all of which are lost. ioredis's `failoverDetector` is not enough, since it waits for one message that can be
 * missed: see "a master is left though the failover's announcement was missed" in discovery.test.ts.
 */
export class MasterWatcher {
  /** The address that each open socket leads to. */
  readonly #sockets = new Map<Socket, string>();
  readonly #loop: Loop;
  #finding: Promise<Master> | undefined;

  constructor(private readonly discovery: Discovery) {
    this.#loop = new Loop(() => this.#cutStaleSockets(), { everyMs: discovery.pollMs, onError: () => {} });
    this.#loop.wake();
  }

  readonly dial: Dial = async () => {
    const { address, dial } = await this.#find();
    const socket = await dial();
    this.#sockets.set(socket, address);
    return socket.once('close', () => this.#sockets.delete(socket));
  };

  close(): void {
    void this.#loop.stop();
    this.discovery.close();
  }

  async #cutStaleSockets(): Promise<void> {
    const master = await this.#find();
    for (const [socket, address] of this.#sockets) {
      if (address !== master.address) socket.destroy(new Error('another server has become the master'));
    }
  }

  #find(): Promise<Master> {
    return (this.#finding ??= this.discovery.findMaster().finally(() => (this.#finding = undefined)));
  }
}
