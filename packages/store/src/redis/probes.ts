import { Connection, type Options } from './connection.ts';
import { isReplyError } from './faults.ts';
import { openSocket } from './socket.ts';
import { formatEndpoint, type Endpoint, type Login, type TlsSettings } from './url.ts';

/** Connections to servers of any role, for commands that touch no key. Each is opened when it is needed, and kept until it breaks. */
export class Probes {
  readonly #connections = new Map<string, Connection>();
  readonly #options: Options;
  #isClosed = false;

  constructor(
    login: Login,
    private readonly tls: TlsSettings | undefined,
    private readonly timeoutMs: number,
  ) {
    this.#options = { ...login, protocol: 2, enableReadyCheck: false, retryStrategy: null };
  }

  /** Throws the server's refusal, or the reason why it cannot be reached. */
  async call(server: Endpoint, command: string, ...args: string[]): Promise<unknown> {
    if (this.#isClosed) throw new Error('the store is closed');
    const connection = this.#connectionTo(server);
    return connection.call(command, ...args).catch((error: unknown) => {
      throw isReplyError(error) ? error : new Error(connection.downReason);
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const connection of this.#connections.values()) connection.disconnect();
  }

  #connectionTo(server: Endpoint): Connection {
    const address = formatEndpoint(server);
    const known = this.#connections.get(address);
    if (known) return known;
    const connection = new Connection(() => openSocket(server, this.tls), this.#options, this.timeoutMs);
    this.#connections.set(address, connection);
    return connection.once('end', () => this.#connections.delete(address));
  }
}
