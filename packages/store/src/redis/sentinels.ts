import { messageOf } from '@flotilla/core';
import { SentinelConnector } from 'ioredis';
import { Connection } from './connection.ts';
import { isReplyError } from './faults.ts';
import type { Discovery, Master } from './master-watcher.ts';
import { openSocket, tlsOptions, whenConnected } from './socket.ts';
import { formatEndpoint, type Endpoint, type RedisUrl } from './url.ts';

const timeoutMs = 1000;

/** What one sentinel says. Each failover raises the epoch. */
interface Answer {
  sentinel: Endpoint;
  master: Endpoint;
  epoch: number;
}

/**
 * Connects to the master through ioredis, and picks the sentinel that ioredis asks. Left alone, ioredis believes the
 * first that answers: see "a sentinel that missed the failover is not believed" in discovery.test.ts.
 */
export class Sentinels implements Discovery {
  readonly pollMs = 250;
  readonly #connections = new Map<Endpoint, Connection>();

  constructor(
    private readonly url: RedisUrl,
    private readonly settings: NonNullable<RedisUrl['sentinel']>,
  ) {}

  async findMaster(): Promise<Master> {
    const results = await Promise.allSettled(this.url.endpoints.map((sentinel) => this.#ask(sentinel)));
    const [newest] = results.flatMap((one) => ('value' in one ? one.value : [])).sort((a, b) => b.epoch - a.epoch);
    if (newest) return { address: formatEndpoint(newest.master), dial: () => this.#dial(newest) };
    const reasons = new Set(results.flatMap((one) => ('reason' in one ? messageOf(one.reason) : [])));
    throw new Error(`no sentinel names the master ${this.settings.master} (${[...reasons].join('; ')})`);
  }

  close(): void {
    for (const connection of this.#connections.values()) connection.disconnect();
  }

  async #dial({ sentinel, master }: Answer) {
    const { tls } = this.url;
    const connector = new SentinelConnector({
      name: this.settings.master,
      sentinels: [sentinel],
      updateSentinels: false,
      sentinelUsername: this.settings.login.username,
      sentinelPassword: this.settings.login.password,
      sentinelCommandTimeout: timeoutMs,
      sentinelTLS: tls && (await tlsOptions(sentinel.host, tls)),
      tls: tls && (await tlsOptions(master.host, tls)),
      enableTLSForSentinelMode: true,
      protocol: 2,
    });
    return whenConnected(await connector.connect(() => {}));
  }

  async #ask(sentinel: Endpoint): Promise<Answer> {
    const connection = this.#connectionTo(sentinel);
    const ask = (what: string) => connection.call('SENTINEL', what, this.settings.master);
    const replies = await Promise.all([ask('MASTER'), ask('GET-MASTER-ADDR-BY-NAME')]).catch((error: unknown) => {
      throw isReplyError(error) ? error : new Error(connection.downReason);
    });
    const [fields, [host, port]] = replies as [string[], [string, string]];
    const epoch = Number(fields[fields.indexOf('config-epoch') + 1]);
    return { sentinel, master: { host, port: Number(port) }, epoch };
  }

  #connectionTo(sentinel: Endpoint): Connection {
    const known = this.#connections.get(sentinel);
    if (known && known.status !== 'end') return known;
    const options = { ...this.settings.login, protocol: 2, enableReadyCheck: false, retryStrategy: null } as const;
    const connection = new Connection(() => openSocket(sentinel, this.url.tls), options, timeoutMs);
    this.#connections.set(sentinel, connection);
    return connection;
  }
}
