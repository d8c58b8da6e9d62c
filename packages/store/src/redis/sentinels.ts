import { messageOf } from '@flotilla/core';
import { SentinelConnector } from 'ioredis';
import type { Discovery, Masters } from './master-watcher.ts';
import { Probes } from './probes.ts';
import { tlsOptions, whenConnected } from './socket.ts';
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
  readonly #probes: Probes;

  constructor(
    private readonly url: RedisUrl,
    private readonly settings: NonNullable<RedisUrl['sentinel']>,
  ) {
    this.#probes = new Probes(settings.login, url.tls, timeoutMs);
  }

  async findMasters(): Promise<Masters> {
    const results = await Promise.allSettled(this.url.endpoints.map((sentinel) => this.#ask(sentinel)));
    const [newest] = results.flatMap((one) => ('value' in one ? one.value : [])).sort((a, b) => b.epoch - a.epoch);
    if (newest) return () => ({ address: formatEndpoint(newest.master), dial: () => this.#dial(newest) });
    const reasons = new Set(results.flatMap((one) => ('reason' in one ? messageOf(one.reason) : [])));
    throw new Error(`no sentinel names the master ${this.settings.master} (${[...reasons].join('; ')})`);
  }

  close(): void {
    this.#probes.close();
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
    const ask = (what: string) => this.#probes.call(sentinel, 'SENTINEL', what, this.settings.master);
    const replies = await Promise.all([ask('MASTER'), ask('GET-MASTER-ADDR-BY-NAME')]);
    const [fields, [host, port]] = replies as [string[], [string, string]];
    const epoch = Number(fields[fields.indexOf('config-epoch') + 1]);
    return { sentinel, master: { host, port: Number(port) }, epoch };
  }
}
