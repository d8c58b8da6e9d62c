import { listAt, stringAt, valueAt, type JsonObject } from '../json/value.ts';
import { count } from '../wording.ts';
import { conditionOf, failed, healthy, numberAt, progressing, type Health } from './health.ts';

type Rule = (live: JsonObject) => Health;

const counted = (live: JsonObject, field: string) => numberAt(live, 'status', field) ?? 0;
const replicasOf = (live: JsonObject) => numberAt(live, 'spec', 'replicas') ?? 1;
const holds = (live: JsonObject, type: string) =>
  conditionOf(live, type)?.status === 'True' ? conditionOf(live, type) : undefined;

/** Healthy once each of these counts has reached what is wanted, and no surplus is left. */
function rollout(live: JsonObject, wanted: number, counts: Record<string, string>, total?: string): Health {
  for (const [field, word] of Object.entries(counts)) {
    if (counted(live, field) < wanted) return progressing(`${counted(live, field)} of ${wanted} replicas are ${word}`);
  }
  const surplus = total === undefined ? 0 : counted(live, total) - wanted;
  return surplus > 0
    ? progressing(`${count(surplus, 'old replica')} still running`)
    : healthy(`${wanted} of ${wanted} replicas are ready`);
}

function unlessBlocked(live: JsonObject, health: Health): Health {
  const blocked = health.status === 'Healthy' ? undefined : holds(live, 'ReplicaFailure');
  return blocked ? { status: 'Degraded', reason: blocked.text } : health;
}

const deployment: Rule = (live) => {
  const progress = conditionOf(live, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return failed(progress.text);
  const counts = { updatedReplicas: 'updated', availableReplicas: 'available', readyReplicas: 'ready' };
  const health = rollout(live, replicasOf(live), counts, 'replicas');
  const availability = conditionOf(live, 'Available');
  return unlessBlocked(
    live,
    health.status === 'Healthy' && availability?.status === 'False' ? progressing(availability.text) : health,
  );
};

const replicaSet: Rule = (live) =>
  unlessBlocked(
    live,
    rollout(live, replicasOf(live), { availableReplicas: 'available', readyReplicas: 'ready' }, 'replicas'),
  );

const statefulSet: Rule = (live) => {
  const health = rollout(live, replicasOf(live), { readyReplicas: 'ready' }, 'replicas');
  if (health.status !== 'Healthy' || stringAt(live, 'spec', 'updateStrategy', 'type') === 'OnDelete') return health;
  const partition = numberAt(live, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  const isOneRevision = stringAt(live, 'status', 'currentRevision') === stringAt(live, 'status', 'updateRevision');
  if (partition === 0 && isOneRevision && valueAt(live, 'status', 'updatedReplicas') === undefined) return health;
  const updated = rollout(live, replicasOf(live) - partition, { updatedReplicas: 'updated' });
  if (updated.status !== 'Healthy') return updated;
  return partition > 0 || isOneRevision ? health : progressing('The new revision is not the current one yet');
};

const daemonSet: Rule = (live) => {
  const updates = stringAt(live, 'spec', 'updateStrategy', 'type') !== 'OnDelete';
  const counts = {
    ...(updates && { updatedNumberScheduled: 'updated' }),
    numberAvailable: 'available',
    numberReady: 'ready',
  };
  return rollout(live, counted(live, 'desiredNumberScheduled'), counts);
};

/** Nothing while the Job has not ended. */
export function jobResult(live: JsonObject): Health | undefined {
  const failure = holds(live, 'Failed');
  return failure ? failed(failure.text) : holds(live, 'Complete') && healthy('The Job is complete');
}

const job: Rule = (live) => {
  const isSuspended = valueAt(live, 'spec', 'suspend') === true;
  return jobResult(live) ?? (isSuspended ? healthy('The Job is suspended') : progressing('The Job has not finished'));
};

const pod: Rule = (live) => {
  const phase = stringAt(live, 'status', 'phase') ?? 'Pending';
  if (phase === 'Failed') return failed('The pod has failed');
  if (phase === 'Succeeded' || holds(live, 'Ready')) return healthy(`The pod is ${phase}`);
  const waits = listAt(live, 'status', 'containerStatuses').map((container) =>
    stringAt(container, 'state', 'waiting', 'reason'),
  );
  const stuck = waits.find((reason) => /BackOff|^Err|Error$/.test(reason ?? ''));
  return stuck ? { status: 'Degraded', reason: stuck } : progressing(`The pod is ${phase}, and not ready`);
};

const service: Rule = (live) =>
  stringAt(live, 'spec', 'type') === 'LoadBalancer' && listAt(live, 'status', 'loadBalancer', 'ingress').length === 0
    ? progressing('The load balancer has no address yet')
    : healthy('It exists');

const claim: Rule = (live) => {
  const phase = stringAt(live, 'status', 'phase') ?? 'Pending';
  return (phase === 'Bound' ? healthy : phase === 'Lost' ? failed : progressing)(`The claim is ${phase}`);
};

const definition: Rule = (live) => {
  const names = conditionOf(live, 'NamesAccepted');
  if (names?.status === 'False') return failed(names.text);
  return holds(live, 'Established') ? healthy('It is established') : progressing('It is not established yet');
};

/** By `Kind.group`. */
export const workloadRules = new Map<string, Rule>([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['ReplicaSet.apps', replicaSet],
  ['ReplicationController.', replicaSet],
]);

export const otherRules = new Map<string, Rule>([
  ['Job.batch', job],
  ['Pod.', pod],
  ['Service.', service],
  ['PersistentVolumeClaim.', claim],
  ['CustomResourceDefinition.apiextensions.k8s.io', definition],
]);
