import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Fault, messageOf } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import type { PullAccess } from '../catalog/rows.ts';
import { memberKeys, type MemberAddress } from '../layout.ts';
import type { Connection, Dial } from '../redis/connection.ts';
import { CommandGuard } from './command-guard.ts';

type PullMember = MemberAddress & { pull: PullAccess };

/** A connection to Redis that is logged in as one cluster's user, and stays so. */
interface Tunnel {
  /** Carries a client's commands and their replies. When either side ends, it closes both. */
  carry(client: Duplex): Promise<void>;
  close(): void;
}

const signInMs = 5000;

/** The commands that an agent and BullMQ use. None of them lists keys, channels, clients or users. */
const commands = [
  ...['@string', '@hash', '@list', '@set', '@sortedset', '@stream', '@transaction'].map((group) => `+${group}`),
  '-@dangerous',
  ...['del', 'unlink', 'exists', 'expire', 'pexpire', 'persist', 'pttl', 'rename', 'type'].map((name) => `+${name}`),
  ...['eval', 'evalsha', 'publish', 'subscribe', 'unsubscribe', 'time', 'info', 'ping', 'select'].map(
    (name) => `+${name}`,
  ),
  '+client|setname',
];

function rulesFor(member: PullMember): string[] {
  const keys = memberKeys(member);
  const { due, records, reports, collected, lease, heartbeat, kinds, capacity, agents } = keys;
  const writable = [due, records, reports, collected, lease, heartbeat, kinds, capacity, agents, keys.queue];
  return [
    'reset',
    'on',
    `#${createHash('sha256').update(member.pull.password).digest('hex')}`,
    `%R~${keys.prefix}:*`,
    ...[...writable, keys.question('*'), keys.answer('*')].map((pattern) => `~${pattern}`),
    `&${reports}`,
    `&${keys.jobChannel}`,
    ...commands,
  ];
}

/** The Redis users of pull clusters. Redis neither saves nor replicates users, so the catalog is authoritative. */
export class PullUsers {
  readonly #database: number;
  /** Users belong to a whole server, whose other databases may hold other hubs. */
  readonly #prefix: string;

  constructor(
    private readonly redis: Connection,
    private readonly dial: Dial,
  ) {
    this.#database = redis.options.db ?? 0;
    this.#prefix = `flotilla.${this.#database}.`;
  }

  /** A name that no earlier membership of the cluster had. */
  newName(cluster: string): string {
    return `${this.#prefix}${cluster}.${uuid().slice(0, 8)}`;
  }

  /** The users of this hub that Redis has now. */
  async names(): Promise<string[]> {
    if (this.redis.isClusterNode) {
      const advice = 'Join the cluster in push mode, or give the hub one Redis, with or without Sentinel.';
      throw new Fault('BadRequest', `Pull mode does not run on a Redis Cluster. ${advice}`);
    }
    const all = await this.redis.acl('USERS').catch(explainRefusal("list Redis's users"));
    return all.filter((name) => name.startsWith(this.#prefix));
  }

  /** Throws unless Redis lets the hub list, make and delete users. A managed Redis may allow only the first. */
  async requireRights(): Promise<void> {
    await this.names();
    const pull = { user: this.newName('trial'), password: randomBytes(32).toString('hex') };
    // Deleting is tried first, so that no user is made that could not be deleted.
    const revoke = () => this.revoke(pull.user).catch(explainRefusal('delete a Redis user'));
    await revoke();
    await this.grant({ name: 'trial', id: pull.user, pull }).catch(explainRefusal('make a Redis user'));
    await revoke();
  }

  async grant(member: PullMember): Promise<void> {
    await this.redis.call('ACL', 'SETUSER', member.pull.user, ...rulesFor(member));
  }

  /** Redis also closes the user's connections. */
  async revoke(user: string): Promise<void> {
    await this.redis.call('ACL', 'DELUSER', user);
  }

  async open(member: PullMember): Promise<Tunnel> {
    await this.grant(member);
    const socket = await this.dial();
    const close = () => void socket.destroy();
    try {
      await sendInline(socket, `AUTH ${member.pull.user} ${member.pull.password}`);
      await sendInline(socket, `SELECT ${this.#database}`);
    } catch (error) {
      close();
      throw error;
    }
    const carry = async (client: Duplex) => {
      await Promise.race([pipeline(client, new CommandGuard(), socket), pipeline(socket, client)]).finally(() => {
        close();
        client.destroy();
      });
    };
    return { carry, close };
  }
}

function explainRefusal(task: string): (error: unknown) => never {
  return (error) => {
    const advice = 'Pull mode needs Redis 7 or later, and the right to run ACL USERS, SETUSER and DELUSER.';
    throw new Fault('ServiceUnavailable', `Cannot ${task}: ${messageOf(error)}. ${advice}`);
  };
}

async function sendInline(socket: Socket, command: string): Promise<void> {
  socket.write(`${command}\r\n`);
  const reply = String(await once(socket, 'data', { signal: AbortSignal.timeout(signInMs) })).trim();
  if (reply !== '+OK') throw new Error(`Redis refused the cluster's user: ${reply}`);
}
