import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { Fault, type PullJoinRequest } from '@flotilla/core';
import { generateKey, type Member, type PullAccess, type Reader } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import type { Transaction } from '../../writes/transaction.ts';
import { defaultScale, existingMember, saveCluster } from '../join.ts';
import { resetCluster } from '../reset.ts';

export type PullCluster = Member & { pull: PullAccess };

/** What a pull agent presents: its Redis user and password, and the UID of the cluster that it runs on. */
export interface AgentLogin {
  user: string;
  password: string;
  clusterUid: string;
}

function allPullClusters(reader: Reader): PullCluster[] {
  return reader.all('members').flatMap(({ pull, ...member }) => (pull ? { ...member, pull } : []));
}

/** The pull clusters that may have a Redis user: not those whose password an admin has yet to confirm. */
export function pullClusters(reader: Reader): PullCluster[] {
  return allPullClusters(reader).filter(({ pull }) => !pull.unconfirmed);
}

/**
 * Registers a pull cluster, or gives it a new password. The old password works until the new one is first used, so an
 * agent can change config with no gap. `replace` revokes it at once, and lets another cluster take the name.
 */
export function joinPull(transaction: Transaction, request: PullJoinRequest, newUser: string): PullCluster {
  const { draft } = transaction;
  const { name, replace, takeOver } = request;
  const known = existingMember(draft, request);
  if (known && !known.pull && !replace)
    throw new Fault('AlreadyExists', `${name} has joined in push mode. To change it to pull mode, add --replace.`);

  // A password that came back with a restore may have been revoked, so it is not kept as the former password.
  const last = replace || known?.pull?.unconfirmed ? undefined : known?.pull;
  const pull = {
    user: last?.user ?? newUser,
    password: randomBytes(32).toString('base64url'),
    formerPassword: last?.formerPassword ?? last?.password,
    unbound: last ? last.unbound : true,
    takeOver,
  };
  const fresh = { ...defaultScale, name, id: uuid(), dataKey: generateKey(), clusterUid: '' };
  const member = { ...fresh, ...known, access: undefined, leaving: undefined, pull };
  draft.put('members', member);
  saveCluster(transaction, request);
  return member;
}

const sha256 = (text: string) => createHash('sha256').update(text).digest();

export function authenticateAgent(reader: Reader, { user, password }: AgentLogin): PullCluster {
  const member = allPullClusters(reader).find(({ pull }) => pull.user === user);
  const passwords = [member?.pull.password, member?.pull.formerPassword];
  if (member && passwords.some((known) => known && timingSafeEqual(sha256(known), sha256(password)))) {
    if (!member.pull.unconfirmed) return member;
    throw new Fault(
      'Unauthorized',
      `${member.name} came back with older data, so its agents are refused until an admin runs flotilla token confirm.`,
    );
  }
  throw new Fault(
    'Unauthorized',
    "The hub does not know this agent's config: its cluster was unjoined, or has been given a newer one.",
  );
}

/** The cluster whose Redis keys this agent may use. Throws unless the agent runs on the enrolled cluster. */
export function admitAgent(reader: Reader, login: AgentLogin): PullCluster {
  const member = authenticateAgent(reader, login);
  if (member.pull.unbound) throw new Fault('Forbidden', `No agent has enrolled ${member.name} yet.`);
  if (member.clusterUid === login.clusterUid) return member;
  throw new Fault(
    'Forbidden',
    `This config is for ${member.name}, which is another cluster than this one. If this one is to take its place, ` +
      `run flotilla join ${member.name} --mode pull --replace.`,
  );
}

/** The first agent to enrol binds the name to its cluster's UID. Every later agent must run on that cluster. */
export function enrol(transaction: Transaction, login: AgentLogin): PullCluster {
  const { draft } = transaction;
  const authenticated = authenticateAgent(draft, login);
  if (authenticated.pull.unbound) bind(transaction, authenticated, login.clusterUid);
  const member = admitAgent(draft, login);
  const { pull } = member;
  if (login.password !== pull.password) return { ...member, pull: { ...pull, takeOver: undefined } };
  // A take-over is granted once. Otherwise a restart would take the cluster back from a hub that has taken it since.
  if (pull.formerPassword || pull.takeOver)
    draft.put('members', { ...member, pull: { ...pull, formerPassword: undefined, takeOver: undefined } });
  return member;
}

function bind(transaction: Transaction, member: PullCluster, clusterUid: string): void {
  const { draft } = transaction;
  const { name } = member;
  if (!/^[\w-]{1,64}$/.test(clusterUid)) throw new Fault('BadRequest', 'The agent did not say which cluster it is on.');
  // The message omits the other name, which this agent has no right to know.
  if (draft.find('members', 'clusterUid', clusterUid).some((other) => other.name !== name)) {
    throw new Fault(
      'AlreadyExists',
      `This cluster has already joined under another name. To call it ${name}, unjoin that name first.`,
    );
  }
  // A new ID means new, empty Redis keys, so that no agent trusts its records of the replaced cluster's objects.
  const id = member.clusterUid === clusterUid ? member.id : uuid();
  draft.put('members', { ...member, id, clusterUid, pull: { ...member.pull, unbound: undefined } });
  if (member.clusterUid !== '' && id !== member.id) resetCluster(transaction, name);
}
