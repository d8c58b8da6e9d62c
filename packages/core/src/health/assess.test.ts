import { describe, expect, test } from 'vitest';
import { assessHealth } from './assess.ts';

const is = (type, status = 'True', more = {}) => ({ conditions: [{ type, status, ...more }] });
const pods = (ready, more) => ({
  replicas: 2,
  updatedReplicas: 2,
  readyReplicas: ready,
  availableReplicas: ready,
  ...more,
});
const two = { replicas: 2 };
const paused = { ...two, paused: true };
const daemons = { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2, numberReady: 2 };
const revisions = { currentRevision: 'a', updateRevision: 'b' };
const crashing = { phase: 'Running', containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] };

/** By kind: a spec, a status, and the verdict, in which `!` stands for final, `~` for resting and `~old` for old pods only. */
const cases = {
  'Deployment.apps': [
    [two, pods(2), 'Healthy: 2 of 2 replicas are ready'],
    [{ replicas: 0 }, {}, 'Healthy~: It is scaled to zero'],
    [paused, pods(2), 'Healthy~: The Deployment is paused, with 2 of 2'],
    [paused, pods(2, { updatedReplicas: undefined }), 'Healthy~old: The Deployment is paused, with 0 of 2'],
    [paused, {}, 'Healthy~old'],
    [paused, pods(2, { replicas: 3, updatedReplicas: 1 }), 'Progressing: 2 of 3 replicas are ready'],
    [paused, is('ReplicaFailure'), 'Degraded: ReplicaFailure'],
    [{}, {}, 'Progressing: 0 of 1 replicas are updated'],
    [two, pods(1), 'Progressing: 1 of 2 replicas are available'],
    [two, pods(2, { replicas: 3 }), 'Progressing: 1 old replica'],
    [two, pods(2, { observedGeneration: 1 }), 'Progressing: Its controller has not seen'],
    [two, pods(2, { observedGeneration: undefined }), 'Progressing: Its controller has not seen'],
    [two, pods(1, is('ReplicaFailure', 'True', { message: 'quota' })), 'Degraded: ReplicaFailure is True: quota'],
    [two, is('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' }), 'Degraded!: Progressing is False'],
    [
      two,
      { ...is('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' }), observedGeneration: 1 },
      'Progressing',
    ],
  ],
  'StatefulSet.apps': [
    [two, pods(2), 'Healthy'],
    [two, pods(1), 'Progressing: 1 of 2 replicas are ready'],
    [{ ...two, minReadySeconds: 30 }, pods(2, { availableReplicas: 1 }), 'Progressing: 1 of 2 replicas are available'],
    [{ ...two, minReadySeconds: 30 }, pods(2), 'Healthy'],
    [two, pods(2, { ...revisions, updatedReplicas: 1 }), 'Progressing: 1 of 2 replicas are updated'],
    [two, pods(2, revisions), 'Progressing: The new revision'],
    [
      { ...two, updateStrategy: { rollingUpdate: { partition: 1 } } },
      pods(2, { ...revisions, updatedReplicas: 1 }),
      'Healthy~: Its update stops at partition 1, with 1 of 2',
    ],
    [
      { ...two, updateStrategy: { rollingUpdate: { partition: 2 } } },
      pods(2, { ...revisions, updatedReplicas: undefined }),
      'Healthy~old',
    ],
    [{ ...two, updateStrategy: { type: 'OnDelete' } }, pods(2, revisions), 'Healthy: 2 of 2'],
    [{ ...two, updateStrategy: { type: 'OnDelete' } }, pods(2, { ...revisions, updatedReplicas: 0 }), 'Healthy~old'],
  ],
  'DaemonSet.apps': [
    [{}, daemons, 'Healthy'],
    [{}, { desiredNumberScheduled: 0 }, 'Healthy'],
    [{}, { ...daemons, updatedNumberScheduled: 1 }, 'Progressing: 1 of 2 replicas are updated'],
    [{ updateStrategy: { type: 'OnDelete' } }, { ...daemons, updatedNumberScheduled: 1 }, 'Healthy~: '],
    [{ updateStrategy: { type: 'OnDelete' } }, { ...daemons, updatedNumberScheduled: undefined }, 'Healthy~old'],
  ],
  'ReplicaSet.apps': [
    [two, pods(2), 'Healthy'],
    [two, pods(0, is('ReplicaFailure')), 'Degraded: ReplicaFailure'],
  ],
  'Job.batch': [
    [{}, { active: 1 }, 'Progressing: The Job has not finished'],
    [{}, is('Complete'), 'Healthy: The Job is complete'],
    [{ suspend: true }, {}, 'Healthy~: The Job is suspended'],
    [{}, is('Failed', 'True', { reason: 'BackoffLimitExceeded' }), 'Degraded!: Failed is True: BackoffLimitExceeded'],
  ],
  'CronJob.batch': [
    [{}, {}, 'Healthy: It exists'],
    [{ suspend: true }, {}, 'Healthy~: The CronJob is suspended'],
  ],
  'PodDisruptionBudget.policy': [
    [{}, is('DisruptionAllowed', 'False', { reason: 'SyncFailed' }), 'Healthy: It exists'],
  ],
  'APIService.apiregistration.k8s.io': [
    [{}, is('Available', 'False', { reason: 'MissingEndpoints' }), 'Degraded: Available'],
    [{}, {}, 'Progressing: Its availability has not been checked'],
    [{}, is('Available'), 'Healthy'],
  ],
  'Pod.': [
    [{}, { phase: 'Running', ...is('Ready') }, 'Healthy'],
    [{}, { phase: 'Pending' }, 'Progressing: The pod is Pending'],
    [{}, crashing, 'Degraded: The pod is Running, and not ready: container is in CrashLoopBackOff'],
    [{}, { phase: 'Failed' }, 'Degraded!'],
  ],
  'Service.': [
    [{}, {}, 'Healthy'],
    [{ type: 'LoadBalancer' }, { loadBalancer: {} }, 'Progressing: The load balancer has no address'],
    [{ type: 'LoadBalancer' }, { loadBalancer: { ingress: [{ hostname: 'lb' }] } }, 'Healthy'],
  ],
  'PersistentVolumeClaim.': [
    [{}, { phase: 'Bound' }, 'Healthy: The claim is Bound'],
    [{}, {}, 'Progressing: The claim is Pending'],
    [{}, { phase: 'Lost' }, 'Degraded!: The claim is Lost'],
  ],
  'CustomResourceDefinition.apiextensions.k8s.io': [
    [{}, is('Established'), 'Healthy'],
    [{}, {}, 'Progressing: It is not established'],
    [{}, is('NamesAccepted', 'False'), 'Degraded!: NamesAccepted is False'],
  ],
  'Deployment.example.com': [
    [{}, {}, 'Healthy: It exists'],
    [{}, is('Ready'), 'Healthy: Ready is True'],
    [{}, is('Available'), 'Healthy'],
    [{}, is('Ready', 'Unknown'), 'Progressing: Ready is Unknown'],
    [{}, is('Ready', 'False', { reason: 'NoQuota' }), 'Degraded: Ready is False: NoQuota'],
    [{}, is('Ready', 'True', { observedGeneration: 1 }), 'Progressing: Its Ready condition is about an earlier'],
    [{}, { ...is('Ready'), observedGeneration: 1 }, 'Progressing: Its controller has not seen'],
    [{}, { conditions: [...is('Ready', 'False').conditions, ...is('Reconciling').conditions] }, 'Progressing'],
    [{}, is('Stalled'), 'Degraded!'],
    [{}, { conditions: 'odd' }, 'Healthy'],
  ],
};

describe.each(Object.entries(cases))('%s', (name, rows) => {
  const [kind, ...group] = name.split('.');
  test.each(rows)('%j with %j is %s', (spec, status, verdict) => {
    const live = { metadata: { generation: 2 }, spec, status: { observedGeneration: 2, ...status } };
    const health = assessHealth({ kind, group: group.join('.') }, live);
    const marks = `${health.final ? '!' : ''}${health.resting ? '~' : ''}${health.oldPodsOnly ? 'old' : ''}`;
    expect(`${health.status}${marks}: ${health.reason}`.slice(0, verdict.length)).toBe(verdict);
  });
});

test('an object that is being deleted is not Healthy', () => {
  const live = { metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } };
  expect(assessHealth({ kind: 'ConfigMap', group: '' }, live).reason).toBe('It is being deleted');
});
