import { STATUS_CODES, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { Fault, httpStatusOf, Loop, messageOf, pullProtocol, stringifyJson, toStatus } from '@flotilla/core';
import { storeFormat, type HubStore } from '@flotilla/store';
import type { Logger } from 'pino';
import { hideStoreFailure } from '../../access/store-failures.ts';
import { admitAgent, pullClusters, type AgentLogin } from './membership.ts';

interface Tunnel {
  login: AgentLogin;
  memberId: string;
  client: Duplex;
  /** How many sweeps in a row have found the agent not reading its replies. */
  unreadSweeps: number;
}

/** One agent needs three tunnels. */
const tunnelsPerCluster = 64;
const sweepMs = 5000;
/** Agents use each of their tunnels every few seconds. */
const idleMs = 60_000;
const maxUnreadSweeps = 6;

export function agentLoginOf({ headers }: Pick<IncomingMessage, 'headers'>): AgentLogin {
  const encoded = /^Basic +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
  const [user = '', password = ''] = Buffer.from(encoded, 'base64').toString().split(':');
  return { user, password, clusterUid: String(headers[pullProtocol.clusterHeader] ?? '') };
}

/** Refuses an agent that would misread its cluster's keys. Agents of format 1 send no header. */
export function requireSameFormat({ headers }: Pick<IncomingMessage, 'headers'>): void {
  const format = Number(headers[pullProtocol.formatHeader] ?? 1);
  const mismatch = `This agent reads store format ${format}, and the hub has format ${storeFormat}`;
  if (format < storeFormat) throw new Fault('Forbidden', `${mismatch}. Upgrade the agent.`);
  if (format !== storeFormat) throw new Fault('ServiceUnavailable', `${mismatch}. Upgrade the hub.`);
}

/** Tunnels pull agents to Redis while the catalog admits them, and keeps Redis's ACL users in step with it. */
export class PullTunnels {
  readonly #tunnels = new Set<Tunnel>();
  readonly #users: Loop;
  readonly #sweep = setInterval(() => this.#dropUnread(), sweepMs).unref();
  readonly #unsubscribe: () => void;

  constructor(
    private readonly store: HubStore,
    private readonly log: Logger,
  ) {
    const onError = (error: unknown) => log.warn(`Cannot keep the Redis users of pull clusters: ${messageOf(error)}`);
    this.#users = new Loop(() => this.#syncUsers().catch(onError), { everyMs: sweepMs, onError });
    const recheck = () => {
      for (const tunnel of this.#tunnels) if (!this.#admits(tunnel)) tunnel.client.destroy();
      this.#users.wake();
    };
    this.#unsubscribe = store.catalog.subscribe({
      changed: (changes) => changes.some(({ table }) => table === 'members') && recheck(),
      reset: recheck,
    });
    this.#users.wake();
  }

  /** Answers an upgrade request, and relays the tunnel until either end closes. */
  async open(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    client.on('error', () => {});
    request.socket.setTimeout(idleMs, () => client.destroy());
    const login = agentLoginOf(request);
    const tunnel = { login, memberId: '', client, unreadSweeps: 0 };
    client.on('drain', () => (tunnel.unreadSweeps = 0));
    try {
      if (request.url !== pullProtocol.tunnelPath || request.headers.upgrade !== pullProtocol.upgrade)
        throw new Fault(
          'BadRequest',
          "The hub upgrades no connection but a pull agent's. It runs no pods, and watches over plain HTTP.",
        );
      await this.store.catalog.refresh().catch(hideStoreFailure);
      const member = admitAgent(this.store.catalog.current, login);
      requireSameFormat(request);
      if ([...this.#tunnels].filter(({ memberId }) => memberId === member.id).length >= tunnelsPerCluster)
        throw new Fault('ServiceUnavailable', `${member.name} has ${tunnelsPerCluster} tunnels open already.`);
      tunnel.memberId = member.id;
      this.#tunnels.add(tunnel);
      const upstream = await this.store.pullUsers.open(member);
      client.write(
        `HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${pullProtocol.upgrade}\r\n\r\n`,
      );
      client.unshift(head);
      await upstream
        .carry(client)
        .catch((error: unknown) => this.log.debug({ cluster: member.name }, `A tunnel ended: ${messageOf(error)}`));
    } catch (error) {
      if (!(error instanceof Fault)) this.log.warn(`Cannot open a tunnel: ${messageOf(error)}`);
      refuse(client, error instanceof Fault ? error : new Fault('ServiceUnavailable', 'The hub cannot reach Redis.'));
    } finally {
      this.#tunnels.delete(tunnel);
    }
  }

  async stop(): Promise<void> {
    this.#unsubscribe();
    clearInterval(this.#sweep);
    for (const { client } of this.#tunnels) client.destroy();
    await this.#users.stop();
  }

  /** Closes tunnels whose agent sends without reading. They never time out, and Redis would buffer every reply. */
  #dropUnread(): void {
    for (const tunnel of this.#tunnels)
      if (tunnel.client.writableNeedDrain && ++tunnel.unreadSweeps > maxUnreadSweeps) tunnel.client.destroy();
  }

  #admits({ login, memberId }: Tunnel): boolean {
    try {
      return admitAgent(this.store.catalog.current, login).id === memberId;
    } catch {
      return false;
    }
  }

  async #syncUsers(): Promise<void> {
    const { catalog, pullUsers } = this.store;
    const readMembers = async (hasUsers: boolean) => {
      // Without this, a user that another hub has just created would be revoked as unknown.
      if (hasUsers) await catalog.refresh();
      return pullClusters(catalog.current);
    };
    // A hub without pull clusters does not need Redis's ACL commands, so their failure is ignored.
    await pullUsers.sync(readMembers).catch((error: unknown) => {
      if (pullClusters(catalog.current).length > 0) throw error;
    });
  }
}

function refuse(client: Duplex, fault: Fault): void {
  const status = httpStatusOf[fault.code];
  const body = stringifyJson(toStatus(fault));
  const headers = `Connection: close\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}`;
  client.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${body}`, () => client.destroy());
}
