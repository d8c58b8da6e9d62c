import { createHash, randomBytes } from 'node:crypto';
import { Fault, messageOf } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import type { PullAccess } from '../catalog/rows.ts';
import { memberKeys, type MemberAddress } from '../layout.ts';
import type { Server } from '../redis/cluster.ts';
import type { Nodes } from '../redis/nodes.ts';
import { openTunnel, type Tunnel } from './tunnel.ts';

type PullMember = MemberAddress & { pull: PullAccess };

/** The commands that an agent and BullMQ use. None of them lists keys, channels, clients or users. */
const commands = [
  ...['@string', '@hash', '@list', '@set', '@sortedset', '@stream', '@transaction'].map((group) => `+${group}`),
  '-@dangerous',
  ...['del', 'unlink', 'exists', 'pexpire', 'persist', 'pttl'].map((name) => `+${name}`),
  ...['eval', 'evalsha', 'publish', 'subscribe', 'unsubscribe', 'time', 'echo', 'ping', 'select'].map(
    (name) => `+${name}`,
  ),
  '+client|setname',
];

function rulesFor(member: PullMember): string[] {
  const keys = memberKeys(member);
  const { records, reports, collected, lease, heartbeat, kinds, capacity, agents } = keys;
  const writable = [records, reports, collected, lease, heartbeat, kinds, capacity, agents, keys.queue];
  return [
    'reset',
    'on',
    `#${createHash('sha256').update(member.pull.password).digest('hex')}`,
    `%R~${keys.prefix}:*`,
    ...[...writable, keys.question('*'), keys.answer('*')].map((pattern) => `~${pattern}`),
    `&${reports}`,
    `&${keys.wakeUpChannel}`,
    ...commands,
  ];
}

/**
 * The Redis users of pull clusters. Redis neither saves nor replicates users, so the catalog is authoritative. A user
 * belongs only on the server that has its cluster's keys.
 */
export class PullUsers {
  readonly #database: number;
  /** Users belong to a whole server, whose other databases may hold other hubs. */
  readonly #prefix: string;

  constructor(private readonly nodes: Nodes) {
    this.#database = nodes.home.options.db ?? 0;
    this.#prefix = `flotilla.${this.#database}.`;
  }

  /** A name that no earlier membership of the cluster had. */
  newName(cluster: string): string {
    return `${this.#prefix}${cluster}.${uuid().slice(0, 8)}`;
  }

  /** Throws unless every master lets the hub list, make and delete users. A managed Redis may allow only the first. */
  async requireRights(): Promise<void> {
    await this.nodes.servers().catch(explainRefusal("list Redis's nodes"));
    const pull = { user: this.newName('trial'), password: randomBytes(32).toString('hex') };
    const tryOn = async (master: Caller) => {
      await this.#namesOn(master);
      // Deleting is tried first, so that no user is made that could not be deleted.
      const revoke = () => deleteUser(master, pull.user).catch(explainRefusal('delete a Redis user'));
      await revoke();
      await master.call(...setUser({ name: 'trial', id: pull.user, pull })).catch(explainRefusal('make a Redis user'));
      await revoke();
    };
    await Promise.all(this.nodes.all.map(tryOn));
  }

  /** Makes the user, or ends its earlier password. */
  async grant(member: PullMember): Promise<void> {
    await this.nodes.of(keyOf(member)).call(...setUser(member));
    await this.#revokeElsewhere(member);
  }

  /** Redis also closes the user's connections. */
  async revoke(member: PullMember): Promise<void> {
    await deleteUser(this.nodes.of(keyOf(member)), member.pull.user);
    await this.#revokeElsewhere(member);
  }

  /**
   * Gives each server the users of the clusters whose keys it has, and deletes this hub's other users there.
   * @param readMembers Is called once a server's users are listed, and told whether it has any.
   */
  async sync(readMembers: (hasUsers: boolean) => Promise<PullMember[]>): Promise<void> {
    const syncs = (await this.nodes.servers()).map(async (server) => {
      const names = new Set(await this.#namesOn(server));
      const members = (await readMembers(names.size > 0)).filter((member) => server.isMasterOf(keyOf(member)));
      const wanted = new Set(members.map(({ pull }) => pull.user));
      for (const name of names) if (!wanted.has(name)) await deleteUser(server, name);
      for (const member of members) if (!names.has(member.pull.user)) await server.call(...setUser(member));
    });
    await Promise.allSettled(syncs);
    await Promise.all(syncs);
  }

  /** The tunnel is cut once another server has the cluster's keys. */
  async open(member: PullMember): Promise<Tunnel> {
    const { username, password } = this.nodes.home.options;
    return openTunnel(
      await this.nodes.dial(keyOf(member)),
      username || password ? [['AUTH', username || 'default', password ?? '']] : [],
      [setUser(member), ['AUTH', member.pull.user, member.pull.password], ['SELECT', String(this.#database)]],
    );
  }

  async #namesOn(server: Caller): Promise<string[]> {
    const all = await server.call('ACL', 'USERS').catch(explainRefusal("list Redis's users"));
    return (all as string[]).filter((name) => name.startsWith(this.#prefix));
  }

  /** A server that cannot be reached is left to a later `sync`. */
  async #revokeElsewhere(member: PullMember): Promise<void> {
    const others = (await this.nodes.servers()).filter((server) => !server.isMasterOf(keyOf(member)));
    await Promise.allSettled(others.map((server) => deleteUser(server, member.pull.user)));
  }
}

type Caller = Pick<Server, 'call'>;

const keyOf = (member: MemberAddress) => memberKeys(member).prefix;
const setUser = (member: PullMember): [string, ...string[]] => [
  'ACL',
  'SETUSER',
  member.pull.user,
  ...rulesFor(member),
];
const deleteUser = (server: Caller, user: string) => server.call('ACL', 'DELUSER', user);

function explainRefusal(task: string): (error: unknown) => never {
  return (error) => {
    const advice = 'Pull mode needs Redis 7 or later, and the right to run ACL USERS, SETUSER and DELUSER.';
    throw new Fault('ServiceUnavailable', `Cannot ${task}: ${messageOf(error)}. ${advice}`);
  };
}
