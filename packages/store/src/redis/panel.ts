import { messageOf } from '@flotilla/core';
import { Connection } from './connection.ts';
import { isRefusal } from './faults.ts';
import { openSocket } from './socket.ts';
import { formatEndpoint, type Endpoint, type Login, type TlsSettings } from './url.ts';

const silenceMs = 1000;

/** Servers that are all asked the same. One that was cut off has old news, so each answer comes with its epoch. */
export class Panel {
  readonly #connections = new Map<string, Connection>();

  constructor(
    private readonly login: Login,
    private readonly tls: TlsSettings | undefined,
  ) {}

  /** The answer with the highest epoch. If there is none, `failure` starts the error. */
  async latest<T extends { epoch: number }>(
    endpoints: readonly Endpoint[],
    ask: (server: Connection, endpoint: Endpoint) => Promise<T>,
    failure: string,
  ): Promise<T> {
    const answers = await Promise.allSettled(
      endpoints.map((endpoint) => {
        const server = this.#connectionTo(endpoint);
        return ask(server, endpoint).catch((error: unknown) => {
          throw isRefusal(error) ? error : new Error(server.trouble);
        });
      }),
    );
    const [latest] = answers.flatMap((one) => ('value' in one ? [one.value] : [])).sort((a, b) => b.epoch - a.epoch);
    if (latest) return latest;
    const reasons = new Set(answers.flatMap((one) => ('reason' in one ? messageOf(one.reason) : [])));
    throw new Error(`${failure} (${[...reasons].join('; ')})`);
  }

  disconnect(): void {
    for (const connection of this.#connections.values()) connection.disconnect();
    this.#connections.clear();
  }

  #connectionTo(endpoint: Endpoint): Connection {
    const known = this.#connections.get(formatEndpoint(endpoint));
    if (known && known.status !== 'end') return known;
    const options = { ...this.login, protocol: 2, enableReadyCheck: false, retryStrategy: null } as const;
    const connection = new Connection(() => openSocket(endpoint, this.tls), options, silenceMs);
    this.#connections.set(formatEndpoint(endpoint), connection);
    return connection;
  }
}
