import {
  clusterKey,
  Fault,
  hubKinds,
  mergePatch,
  type JoinCheck,
  type JoinRequest,
  type Scale,
  type ScaleRequest,
} from '@flotilla/core';
import { generateKey, type Member, type Reader } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { KindRegistry } from '../kinds/registry.ts';
import { admit } from '../writes/admit.ts';
import { saveObject } from '../writes/save.ts';
import type { Transaction } from '../writes/transaction.ts';

const defaultScale: Scale = { workers: 8, qps: 0 };

export function requireMember(reader: Reader, name: string): Member {
  const member = reader.get('members', name);
  if (member) return member;
  throw new Fault('NotFound', `There is no cluster named ${name}. See flotilla get clusters.`);
}

/** A name belongs to one cluster, and a cluster has one name. The same cluster may join again under the same name. */
export function checkJoin(reader: Reader, { name, clusterUid }: JoinCheck): void {
  const twin = reader.find('members', 'clusterUid', clusterUid).find((member) => member.name !== name);
  if (twin) {
    throw new Fault(
      'AlreadyExists',
      `This cluster has already joined as ${twin.name}. To call it ${name}, unjoin ${twin.name} first.`,
    );
  }
  if ((reader.get('members', name)?.clusterUid ?? clusterUid) !== clusterUid) {
    throw new Fault(
      'AlreadyExists',
      `Another cluster has already joined as ${name}. Choose another name, or unjoin ${name} first.`,
    );
  }
}

/** Joining again renews the credential, adds to the labels, and keeps the Works. */
export function join(transaction: Transaction, request: JoinRequest): void {
  const { draft } = transaction;
  const { name, clusterUid, access, labels, annotations, spec = {} } = request;
  checkJoin(draft, request);

  const existing = draft.get('members', name) ?? {
    name,
    id: uuid(),
    clusterUid,
    dataKey: generateKey(),
    ...defaultScale,
  };
  draft.put('members', { ...existing, access, leaving: undefined });
  const wanted = {
    apiVersion: `${hubKinds.cluster.group}/v1alpha1`,
    kind: 'Cluster',
    metadata: { name, labels, annotations },
    spec,
  };
  const cluster = mergePatch(draft.get('objects', clusterKey(name))?.body, wanted);
  saveObject(transaction, admit(cluster, { kinds: new KindRegistry(draft), namespace: '' }));
}

export function scale({ draft }: Transaction, name: string, request: ScaleRequest): Scale {
  const member = requireMember(draft, name);
  const { workers = member.workers, qps = member.qps } = request;
  draft.put('members', { ...member, workers, qps });
  return { workers, qps };
}
