import { clusterKey, describeScope, resumeCommand, shownScale } from '@flotilla/core';
import type { Reader, Stored, Suspension } from '@flotilla/store';
import { lastSeenTime, shownReadiness } from '../../status/readiness.ts';
import { clustersAffectedBy, suspensionsOn } from '../../status/suspensions.ts';
import type { StatusSource, VersionedStatus } from '../descriptor.ts';
import { renderCondition, type Condition } from '../views.ts';

/** The condition Suspended, which a Cluster has only while it is true. */
function suspendedCondition(suspensions: readonly Suspension[]): Condition | undefined {
  const [widest] = suspensions;
  if (!widest) return undefined;
  const causes = suspensions.map((one) => `${describeScope(one)} is suspended (see ${resumeCommand(one)})`);
  return {
    type: 'Suspended',
    status: 'True',
    reason: widest.scope === 'all' ? 'FleetSuspended' : 'ClusterSuspended',
    message: `Nothing is written or removed, because ${causes.join(' and ')}`,
    since: Math.min(...suspensions.map(({ since }) => since)),
  };
}

/** A Cluster's capacity is shown only while it is ready, since it cannot be refreshed otherwise. */
function statusOf(reader: Reader, { body, createdAt }: Stored<'objects'>): VersionedStatus | undefined {
  const member = reader.get('members', body.metadata.name);
  if (!member) return undefined;
  const status = shownReadiness(reader, member.name);
  const { ready, reason, message, since, kubernetesVersion, agent } = status;
  const capacity = reader.get('capacities', member.name);
  const capacityUnknown = capacity ? capacity.problem : 'Its nodes and pods are still being listed';
  const suspensions = suspensionsOn(reader, member.name);
  const readyCondition = { type: 'Ready', status: ready, reason, message, since: since || createdAt };
  const rows = [member, reader.get('memberStatuses', member.name), capacity, ...suspensions];
  return {
    status: {
      conditions: [readyCondition, suspendedCondition(suspensions) ?? []].flat().map(renderCondition),
      lastSeenTime: lastSeenTime(status),
      kubernetesVersion,
      mode: member.pull ? 'Pull' : 'Push',
      apiEndpoint: member.access?.server,
      agent,
      ...shownScale(member),
      ...(ready === 'True' && { ...capacity?.summary, capacityUnknown }),
    },
    version: Math.max(...rows.map((row) => row?.version ?? 0)),
  };
}

export const clusterStatus: StatusSource = {
  of: statusOf,
  affectedBy(reader, change) {
    if (change.table === 'suspensions') return clustersAffectedBy(reader, change);
    return ['members', 'memberStatuses', 'capacities'].includes(change.table) ? [clusterKey(change.key)] : [];
  },
};
