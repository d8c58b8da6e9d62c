import { listAt, numberAt, stringAt, valueAt, type JsonObject } from '../json/value.ts';
import { count } from '../wording.ts';
import { conditionOf, failed, healthy, progressing, resting, trueCondition, type Health } from './health.ts';
import { notReadyCauseOf } from './pods.ts';

type Rule = (live: JsonObject) => Health;

const counted = (live: JsonObject, field: string) => numberAt(live, 'status', field) ?? 0;
const replicasOf = (live: JsonObject) => numberAt(live, 'spec', 'replicas') ?? 1;

/** Healthy once each of `counts` has reached `wanted`, and the status field `total` shows no surplus replicas. */
function rollout(live: JsonObject, wanted: number, counts: Record<string, string>, total?: string): Health {
  for (const [field, word] of Object.entries(counts)) {
    if (counted(live, field) < wanted) return progressing(`${counted(live, field)} of ${wanted} replicas are ${word}`);
  }
  const surplus = total === undefined ? 0 : counted(live, total) - wanted;
  if (surplus > 0) return progressing(`${count(surplus, 'old replica')} still running`);
  const isScaledToZero = numberAt(live, 'spec', 'replicas') === 0;
  return isScaledToZero ? resting('It is scaled to zero') : healthy(`${wanted} of ${wanted} replicas are ready`);
}

/** For a workload whose pods are all ready, and whose controller was told not to replace them. */
function stoppedUpdate(why: string, updated: number, wanted: number): Health {
  return resting(`${why}, with ${updated} of ${wanted} replicas updated`, updated === 0 && wanted > 0);
}

function unlessReplicaFailure(live: JsonObject, health: Health): Health {
  const blocked = health.status === 'Healthy' ? undefined : trueCondition(live, 'ReplicaFailure');
  return blocked ? { status: 'Degraded', reason: blocked.text } : health;
}

/** A paused Deployment may have old pods, or no pods if it was created paused. The pods that it has must be ready. */
const pausedDeployment: Rule = (live) => {
  const [wanted, present] = [replicasOf(live), counted(live, 'replicas')];
  const health = rollout(live, present && Math.max(present, wanted), { readyReplicas: 'ready' });
  const isAtRest = health.status === 'Healthy' && !trueCondition(live, 'ReplicaFailure');
  return isAtRest
    ? stoppedUpdate('The Deployment is paused', counted(live, 'updatedReplicas'), wanted)
    : unlessReplicaFailure(live, progressing(health.reason));
};

const deployment: Rule = (live) => {
  const progress = conditionOf(live, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return failed(progress.text);
  if (valueAt(live, 'spec', 'paused') === true) return pausedDeployment(live);
  const counts = { updatedReplicas: 'updated', availableReplicas: 'available', readyReplicas: 'ready' };
  const health = rollout(live, replicasOf(live), counts, 'replicas');
  const availability = conditionOf(live, 'Available');
  return unlessReplicaFailure(
    live,
    health.status === 'Healthy' && availability?.status === 'False' ? progressing(availability.text) : health,
  );
};

const replicaSet: Rule = (live) =>
  unlessReplicaFailure(
    live,
    rollout(live, replicasOf(live), { availableReplicas: 'available', readyReplicas: 'ready' }, 'replicas'),
  );

const isOnDelete = (live: JsonObject) => stringAt(live, 'spec', 'updateStrategy', 'type') === 'OnDelete';
const awaitsDeletion = 'Its pods are updated only when they are deleted (OnDelete)';

const statefulSet: Rule = (live) => {
  const wanted = replicasOf(live);
  const hasMinReady = Boolean(numberAt(live, 'spec', 'minReadySeconds'));
  const counts = { readyReplicas: 'ready', ...(hasMinReady && { availableReplicas: 'available' }) };
  const health = rollout(live, wanted, counts, 'replicas');
  if (health.status !== 'Healthy') return health;
  const isOneRevision = stringAt(live, 'status', 'currentRevision') === stringAt(live, 'status', 'updateRevision');
  const updated = numberAt(live, 'status', 'updatedReplicas') ?? (isOneRevision ? wanted : 0);
  const partition = numberAt(live, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  if (isOnDelete(live)) return updated < wanted ? stoppedUpdate(awaitsDeletion, updated, wanted) : health;
  if (updated < wanted - partition) return progressing(`${updated} of ${wanted - partition} replicas are updated`);
  if (updated < wanted) return stoppedUpdate(`Its update stops at partition ${partition}`, updated, wanted);
  return partition > 0 || isOneRevision ? health : progressing('The new revision is not the current one yet');
};

const daemonSet: Rule = (live) => {
  const [wanted, updated] = [counted(live, 'desiredNumberScheduled'), counted(live, 'updatedNumberScheduled')];
  const counts = {
    ...(!isOnDelete(live) && { updatedNumberScheduled: 'updated' }),
    numberAvailable: 'available',
    numberReady: 'ready',
  };
  const health = rollout(live, wanted, counts);
  return health.status === 'Healthy' && updated < wanted ? stoppedUpdate(awaitsDeletion, updated, wanted) : health;
};

/** Undefined while the Job has not ended. */
export function jobResult(live: JsonObject): Health | undefined {
  const failure = trueCondition(live, 'Failed');
  return failure ? failed(failure.text) : trueCondition(live, 'Complete') && healthy('The Job is complete');
}

const isSuspended = (live: JsonObject) => valueAt(live, 'spec', 'suspend') === true;

const job: Rule = (live) =>
  jobResult(live) ?? (isSuspended(live) ? resting('The Job is suspended') : progressing('The Job has not finished'));

const cronJob: Rule = (live) => (isSuspended(live) ? resting('The CronJob is suspended') : healthy('It exists'));

const pod: Rule = (live) => {
  const phase = stringAt(live, 'status', 'phase') ?? 'Pending';
  const cause = notReadyCauseOf(live);
  const detail = cause?.isFault ? `: ${cause.text}` : '';
  if (phase === 'Failed') return failed(`The pod has failed${detail}`);
  if (phase === 'Succeeded' || trueCondition(live, 'Ready')) return healthy(`The pod is ${phase}`);
  return { status: detail ? 'Degraded' : 'Progressing', reason: `The pod is ${phase}, and not ready${detail}` };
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
  return trueCondition(live, 'Established') ? healthy('It is established') : progressing('It is not established yet');
};

const apiService: Rule = (live) => {
  const { status, text = 'Its availability has not been checked yet' } = conditionOf(live, 'Available') ?? {};
  return { status: status === 'True' ? 'Healthy' : status === 'False' ? 'Degraded' : 'Progressing', reason: text };
};

/** By `Kind.group`. */
export const workloadRules = new Map<string, Rule>([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['ReplicaSet.apps', replicaSet],
  ['ReplicationController.', replicaSet],
]);

export const builtInRules = new Map<string, Rule>([
  ...workloadRules,
  ['Job.batch', job],
  ['CronJob.batch', cronJob],
  ['Pod.', pod],
  ['Service.', service],
  ['PersistentVolumeClaim.', claim],
  ['CustomResourceDefinition.apiextensions.k8s.io', definition],
  ['APIService.apiregistration.k8s.io', apiService],
]);
