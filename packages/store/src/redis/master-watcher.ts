import type { Socket } from 'node:net';
import { Loop, sameJson } from '@flotilla/core';
import { openSocket } from './socket.ts';
import type { Endpoint, TlsSettings } from './url.ts';

/** Those who know which server is the master. */
export interface Authority {
  master(): Promise<Endpoint>;
  /** Lets go of its connections until it is next asked. */
  rest(): void;
}

const askEveryMs = 250;

/**
 * Opens sockets to the master that an authority names, and cuts them when it names another. A former master can go on
 * taking writes, all of which are lost, so it is not left to close them itself.
 */
export class Pursuit {
  readonly #sockets = new Map<Socket, Endpoint>();
  readonly #lookout = new Loop(() => this.#lookOut(), { onError: () => {} });
  #asking: Promise<Endpoint> | undefined;

  constructor(
    private readonly authority: Authority,
    private readonly tls: TlsSettings | undefined,
  ) {}

  async openSocket(): Promise<Socket> {
    try {
      const master = await this.#master();
      const socket = await openSocket(master, this.tls);
      this.#sockets.set(socket, master);
      return socket.once('close', () => this.#sockets.delete(socket));
    } finally {
      this.#lookout.wake(askEveryMs);
    }
  }

  async #lookOut(): Promise<void> {
    if (this.#sockets.size === 0) {
      if (!this.#asking) this.authority.rest();
      return;
    }
    const master = await this.#master();
    for (const [socket, endpoint] of this.#sockets) {
      if (!sameJson(endpoint, master)) socket.destroy(new Error('another server has become the master'));
    }
    this.#lookout.wake(askEveryMs);
  }

  #master(): Promise<Endpoint> {
    return (this.#asking ??= this.authority.master().finally(() => (this.#asking = undefined)));
  }
}
