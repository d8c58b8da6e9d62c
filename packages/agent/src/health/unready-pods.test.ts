import { expect, test } from 'vitest';
import { explainByPod, unreadyPod } from './unready-pods.ts';

const crashing = { containerStatuses: [{ name: 'app', state: { waiting: { reason: 'CrashLoopBackOff' } } }] };
const pod = (name, [kind, owner], status = crashing, labels = {}) =>
  unreadyPod({
    metadata: { name, labels: { app: 'web', ...labels }, ownerReferences: [{ kind, name: owner, controller: true }] },
    status,
  });
const blamed = (kind, workload, ...pods) =>
  explainByPod(
    { group: 'apps', kind },
    { ...workload, metadata: { name: 'web', ...workload.metadata } },
    { matchLabels: { app: 'web' } },
    pods,
  )?.text.split(':')[0];

test("a Deployment's new pod comes before an old one, whatever their troubles", () => {
  const status = {
    conditions: [{ type: 'Progressing', status: 'True', message: 'ReplicaSet "web-new" is progressing.' }],
  };
  const old = pod('a', ['ReplicaSet', 'web-old']);
  expect(blamed('Deployment', { status }, old, pod('b', ['ReplicaSet', 'web-new'], {}))).toBe('pod b');
  expect(blamed('Deployment', { status }, old)).toBe('old pod a');
});

test.each([
  ['StatefulSet', { status: { updateRevision: '2' } }, 'controller-revision-hash'],
  [
    'DaemonSet',
    { metadata: { annotations: { 'deprecated.daemonset.template.generation': '2' } } },
    'pod-template-generation',
  ],
])("a %s's new pod is told by its label", (kind, workload, label) => {
  const pods = ['1', '2'].map((mark) => pod(`p${mark}`, [kind, 'web'], crashing, { [label]: mark }));
  expect(blamed(kind, workload, ...pods)).toBe('pod p2');
});

test('a fault comes before a start, and a pod that was evicted last', () => {
  const owner = ['ReplicaSet', 'web'];
  const evicted = pod('a', owner, { phase: 'Failed', reason: 'Evicted' });
  expect(blamed('ReplicaSet', {}, evicted, pod('b', owner, {}), pod('c', owner))).toBe('pod c');
  expect(blamed('ReplicaSet', {}, evicted, pod('b', owner, {}))).toBe('pod b');
});

test("another workload's pod with the same labels is not named", () => {
  const others = [
    pod('a', ['Job', 'web-1']),
    pod('b', ['ReplicaSet', 'web-canary-1']),
    pod('c', ['ReplicaSet', 'w-1']),
  ];
  expect(blamed('Deployment', {}, ...others)).toBeUndefined();
});

test("a StatefulSet's broken old pod is to be deleted, unless its pods are managed in parallel", () => {
  const old = pod('db-0', ['StatefulSet', 'web'], crashing, { 'controller-revision-hash': '1' });
  const status = { updateRevision: '2' };
  expect(blamed('StatefulSet', { status }, old)).toContain('delete that pod');
  expect(blamed('StatefulSet', { status, spec: { podManagementPolicy: 'Parallel' } }, old)).toBe('old pod db-0');
});
