import { clusterKey, isCluster, kindKey, refOf, type JsonObject } from '@flotilla/core';
import type { Member, MemberStatus, Reader, Stored } from '@flotilla/store';
import { shownReadiness } from '../status/readiness.ts';
import { renderCondition, serverFields, type View, type ViewSource } from './view.ts';

function clusterStatus(member: Member, status: MemberStatus, joinedAt: number): JsonObject {
  const { ready, reason, message, since, kubernetesVersion, agent } = status;
  return {
    conditions: [renderCondition({ type: 'Ready', status: ready, reason, message, since: since || joinedAt })],
    kubernetesVersion,
    apiEndpoint: member.access.server,
    agent,
    workers: member.workers,
    qps: member.qps,
  };
}

export function objectView(reader: Reader, object: Stored<'objects'>): View {
  const { body } = object;
  const { namespace, name, ...kind } = refOf(body);
  const member = isCluster(body) ? reader.get('members', name) : undefined;
  const status = member && clusterStatus(member, shownReadiness(reader, name), object.createdAt);
  const version = member
    ? Math.max(object.version, member.version, reader.get('memberStatuses', name)?.version ?? 0)
    : object.version;
  const render = () => ({
    ...body,
    metadata: { ...body.metadata, ...serverFields({ ...object, version }) },
    ...(status && { status }),
  });
  return { kind, namespace, name, version, render };
}

/** Templates, policies and Clusters. */
export const objectViews: ViewSource = {
  list: (reader, kind) => reader.find('objects', 'kind', kindKey(kind)).map((object) => objectView(reader, object)),

  changes(reader, commit) {
    const touched = new Map<string, { version: number; before?: Stored<'objects'>; after?: Stored<'objects'> }>();
    for (const change of commit) {
      if (change.table === 'objects') touched.set(change.key, change);
      if (change.table !== 'members' && change.table !== 'memberStatuses') continue;
      const key = clusterKey(change.key);
      const cluster = reader.get('objects', key);
      if (cluster)
        touched.set(key, { ...(touched.get(key) ?? { before: cluster, after: cluster }), version: change.version });
    }
    return [...touched.values()].map(({ version, before, after }) => ({
      version,
      before: before && objectView(reader, before),
      after: after && objectView(reader, after),
    }));
  },
};
