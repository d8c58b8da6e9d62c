import type { Reader, Stored } from '@flotilla/store';
import { lastSeenTime, shownReadiness } from '../status/readiness.ts';
import { renderCondition, type Shown } from './view.ts';

/** A Cluster's status. Its capacity is shown only while it is ready, since it cannot be refreshed otherwise. */
export function shownCluster(reader: Reader, { body, createdAt }: Stored<'objects'>): Shown | undefined {
  const member = reader.get('members', body.metadata.name);
  if (!member) return undefined;
  const status = shownReadiness(reader, member.name);
  const { ready, reason, message, since, kubernetesVersion, agent } = status;
  const capacity = reader.get('capacities', member.name);
  const capacityUnknown = capacity ? capacity.problem : 'Its nodes and pods are still being listed';
  const rows = [member, reader.get('memberStatuses', member.name), capacity];
  return {
    status: {
      conditions: [renderCondition({ type: 'Ready', status: ready, reason, message, since: since || createdAt })],
      lastSeenTime: lastSeenTime(status),
      kubernetesVersion,
      mode: member.pull ? 'Pull' : 'Push',
      apiEndpoint: member.access?.server,
      agent,
      workers: member.workers,
      qps: member.qps,
      ...(ready === 'True' && { ...capacity?.summary, capacityUnknown }),
    },
    version: Math.max(...rows.map((row) => row?.version ?? 0)),
  };
}
