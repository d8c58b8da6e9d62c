import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { Fault, type PullJoinRequest } from '@flotilla/core';
import { generateKey, type Member, type PullAccess, type Reader } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { defaultScale, existingMember, saveCluster } from '../join.ts';
import { resetCluster } from '../reset.ts';
import type { Transaction } from '../../writes/transaction.ts';

export type PullCluster = Member & { pull: PullAccess };

/** What an agent presents: its Redis user, and the cluster that it is on. */
export interface AgentLogin {
  user: string;
  password: string;
  clusterUid: string;
}

function allPullClusters(reader: Reader): PullCluster[] {
  return reader.all('members').flatMap(({ pull, ...member }) => (pull ? { ...member, pull } : []));
}

/** Those that may have a Redis user. A password that an admin has yet to confirm must not open Redis either. */
export function pullClusters(reader: Reader): PullCluster[] {
  return allPullClusters(reader).filter(({ pull }) => !pull.unconfirmed);
}

/**
 * Registers a pull cluster, or gives it a new password. The last one lasts until the new one is used, so that an agent
 * can be moved to its new config with no gap. `replace` ends it at once, and lets the name stand for another cluster.
 */
export function joinPull(transaction: Transaction, request: PullJoinRequest, newUser: string): PullCluster {
  const { draft } = transaction;
  const { name, replace, takeOver } = request;
  const known = existingMember(draft, request);
  if (known && !known.pull && !replace)
    throw new Fault('AlreadyExists', `${name} has joined in push mode. To change it to pull mode, add --replace.`);

  // A password that came back with older data may have been revoked, so it does not last as the former one.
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

/** The cluster whose keys this agent may use. */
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

/** The first agent says which cluster the name stands for. Every later one must be on the same. */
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
  // The other name is not this agent's to know.
  if (draft.find('members', 'clusterUid', clusterUid).some((other) => other.name !== name)) {
    throw new Fault(
      'AlreadyExists',
      `This cluster has already joined under another name. To call it ${name}, unjoin that name first.`,
    );
  }
  // A new ID comes with empty keys, so no agent goes by its records of another cluster's objects.
  const id = member.clusterUid === clusterUid ? member.id : uuid();
  draft.put('members', { ...member, id, clusterUid, pull: { ...member.pull, unbound: undefined } });
  if (member.clusterUid !== '' && id !== member.id) resetCluster(transaction, name);
}
