import { cached } from '@flotilla/core';
import type { Connection } from '../redis/connection.ts';
import { chunks } from '../redis/pipelines.ts';
import { renewLeases, type Renewed } from './scripts/lease.ts';

export const leaseMs = 8000;

const leasesPerScript = 250;

interface Renewal {
  lease: string;
  holder: string;
  config: string;
  /** The version of the settings that the holder has. */
  version: string;
}

interface Pending extends Renewal {
  resolve(renewed: Renewed): void;
  reject(error: unknown): void;
}

/** Gathers the renewals that an agent asks for at one moment into a few scripts, which saves a large agent much of its CPU at rest. */
export class LeaseRenewals {
  readonly #pending = new Map<Connection, Pending[]>();

  renew(redis: Connection, renewal: Renewal): Promise<Renewed> {
    if (this.#pending.size === 0) process.nextTick(() => this.#sendAll());
    const pending = cached(this.#pending, redis, () => []);
    return new Promise((resolve, reject) => pending.push({ ...renewal, resolve, reject }));
  }

  #sendAll(): void {
    // A Redis Cluster refuses a script with the keys of two clusters.
    for (const [redis, pending] of this.#pending)
      for (const some of chunks(pending, redis.isClusterNode ? 1 : leasesPerScript)) void send(redis, some);
    this.#pending.clear();
  }
}

async function send(redis: Connection, pending: Pending[]): Promise<void> {
  const keys = pending.map(({ lease }) => lease);
  const args = pending.flatMap(({ holder, config, version }) => [holder, config, version]);
  try {
    const renewed = await renewLeases(redis, keys, [leaseMs, ...args]);
    pending.forEach((one, at) => one.resolve(renewed[at] ?? []));
  } catch (error) {
    for (const one of pending) one.reject(error);
  }
}
