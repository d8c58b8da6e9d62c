import { maxAvailableReplicas } from '@flotilla/core';
import { expect, test } from 'vitest';
import { nodeFacts, podFacts } from './facts.ts';
import { measure } from './measure.ts';

function node(name, cpu, { labels, ready = 'True', more, ...spec } = {}) {
  const status = {
    allocatable: { cpu, memory: '16Gi', pods: '110', ...more },
    conditions: ready ? [{ type: 'Ready', status: ready }] : [],
  };
  return { metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } }, spec, status };
}

const asking = (requests, more) => ({ resources: { requests }, ...more });
const spec = (cpu, more) => ({ containers: [asking({ cpu })], ...more });
const capacityOf = (nodes, pods = []) => measure(nodes.map(nodeFacts), pods.map(podFacts));
const taint = (key, effect = 'NoSchedule') => ({ key, value: 'yes', effect });

test('room is counted node by node, less what the pods there request', () => {
  const nodes = [node('a', '3'), node('b', '3'), node('c', '1500m')];
  expect(maxAvailableReplicas(capacityOf(nodes), spec('2'))).toBe(2);
  expect(maxAvailableReplicas(capacityOf(nodes, [{ spec: spec('1001m', { nodeName: 'a' }) }]), spec('2'))).toBe(1);
  expect(maxAvailableReplicas(capacityOf(nodes, [{ spec: spec('9', { nodeName: 'a' }) }]), spec('1'))).toBe(4);
  expect(maxAvailableReplicas(capacityOf(nodes, [{ spec: spec('9', { nodeName: 'a' }) }]), undefined)).toBe(329);
  expect(maxAvailableReplicas(undefined, spec('1'))).toBe(0);
});

const sidecar = { restartPolicy: 'Always' };
test.each([
  ['nothing', { containers: [{}] }, 110],
  ['a number', spec(0.5), 24],
  ['memory', { containers: [asking({ cpu: '1m', memory: '5Gi' })] }, 3],
  ['an extended resource', { containers: [{ resources: { limits: { 'example.com/gpu': 2 } } }] }, 2],
  ['what no node has', { containers: [asking({ constructor: 1 })] }, 0],
  ['none of what no node has', { containers: [asking({ cpu: 1, 'example.com/tpu': 0 })] }, 12],
  ['less than its limit', { containers: [{ resources: { requests: { cpu: 1 }, limits: { cpu: 6 } } }] }, 12],
  ['for two containers', { containers: [asking({ cpu: 1 }), asking({ cpu: 2 })] }, 4],
  ['for init containers', spec(1, { initContainers: [asking({ cpu: 4 }), asking({ cpu: 3 })] }), 3],
  ['for a sidecar, then an init', spec(1, { initContainers: [asking({ cpu: 2 }, sidecar), asking({ cpu: 4 })] }), 2],
  ['for an init, then a sidecar', spec(1, { initContainers: [asking({ cpu: 2 }), asking({ cpu: 2 }, sidecar)] }), 4],
  ['overhead', spec(1, { overhead: { cpu: 1 } }), 6],
  ['as a whole', spec(1, asking({ cpu: 4 })), 3],
  ['by a limit on the whole', { containers: [{}], resources: { limits: { cpu: 6 } } }, 2],
  ['less than a limit on the whole', spec(1, { resources: { limits: { cpu: 6 } } }), 12],
])('a pod that requests %s', (_, pod, fitting) => {
  expect(maxAvailableReplicas(capacityOf([node('a', '12', { more: { 'example.com/gpu': '5' } })]), pod)).toBe(fitting);
});

// Each node has another power of two, so that the sum tells which were counted.
const mixed = capacityOf([
  node('plain', '1', { labels: { disk: 'ssd', rank: '1' }, taints: [taint('wish', 'PreferNoSchedule')] }),
  node('other', '2', { labels: { disk: 'hdd', rank: '5' }, taints: [taint('node.kubernetes.io/not-ready')] }),
  node('tainted', '4', { labels: { disk: 'ssd' }, taints: [taint('ml')] }),
  node('cordoned', '8', { unschedulable: true }),
  node('down', '16', { ready: 'Unknown' }),
  node('new', '32', { ready: '', taints: [taint('node.kubernetes.io/not-ready')] }),
]);
const terms = (...nodeSelectorTerms) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});
const where = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });

test.each([
  [{}, 3],
  [{ nodeSelector: { disk: 'ssd' } }, 1],
  [{ nodeSelector: { 'kubernetes.io/hostname': 'other' } }, 2],
  [{ nodeSelector: { disk: 'ssd' }, tolerations: [{ key: 'ml', value: 'yes' }] }, 5],
  [{ tolerations: [{ key: 'ml', value: 'no' }] }, 3],
  [{ tolerations: [{ key: 'ml', operator: 'Exists', effect: 'NoExecute' }] }, 3],
  [{ tolerations: [{ operator: 'Exists' }] }, 47],
  [{ nodeName: 'tainted' }, 4],
  [terms(where('disk', 'NotIn', 'ssd')), 2],
  [terms(where('rank', 'Gt', '1'), where('disk', 'In', 'tape')), 2],
  [terms(where('rank', 'Lt', '5')), 1],
  [terms(where('constructor', 'Exists')), 0],
  [terms({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['plain'] }] }), 1],
  [terms({}), 0],
])('a pod with %j', (choice, fitting) => {
  expect(maxAvailableReplicas(mixed, spec('1', choice))).toBe(fitting);
});

test('pods without a node take room first, unless they fit nowhere', () => {
  const refused = { spec: spec('1'), status: { conditions: [{ type: 'PodScheduled', status: 'False' }] } };
  const pods = [{ spec: spec('3') }, { spec: spec('3') }, { spec: spec('5') }, refused];
  const capacity = capacityOf([node('a', '4'), node('b', '4'), node('c', '4', { ready: 'False' })], pods);
  expect(maxAvailableReplicas(capacity, spec('1'))).toBe(2);
  expect(capacity.summary).toEqual({
    nodeSummary: { totalNum: 3, readyNum: 2 },
    resourceSummary: {
      allocatable: { cpu: '12', memory: '48Gi', pods: '330' },
      allocated: {},
      allocating: { cpu: '12', pods: '4' },
    },
  });
});

test('thousands of nodes make a short report, the same in any order', () => {
  const shared = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`example.com/label-${at}`, 'value']));
  const nodes = Array.from({ length: 3000 }, (_, at) =>
    node(`n${at}`, '8', { labels: { ...shared, zone: `z${at % 3}` } }),
  );
  const pods = [{ spec: spec('3') }, { spec: spec('7') }, { spec: spec('1', { nodeName: 'n7' }) }];
  const text = JSON.stringify(capacityOf(nodes, pods));
  expect(text.length).toBeLessThan(100 * nodes.length);
  expect(JSON.stringify(capacityOf(nodes.toReversed(), pods.toReversed()))).toBe(text);
});
