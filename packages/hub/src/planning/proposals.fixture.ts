import { createHash } from 'node:crypto';
import { isCluster, refOf } from '@flotilla/core';

/** Gives the same picks for the same seed. */
export function pickerFor(seed) {
  let picks = 0;
  return (...choices) => choices[createHash('sha1').update(`${seed} ${picks++}`).digest()[0] % choices.length];
}

export const randomLabels = (pick) => ({ env: pick('prod', 'staging'), tier: pick('1', '2') });

const metadata = (name, rest = {}) => ({ name, namespace: 'shop', ...rest });
const karmada = (kind, name, spec) => ({
  apiVersion: 'policy.karmada.io/v1alpha1',
  kind,
  metadata: metadata(name),
  spec,
});
const [deployments, configMaps] = [
  { apiVersion: 'apps/v1', kind: 'Deployment' },
  { apiVersion: 'v1', kind: 'ConfigMap' },
];

function template(pick) {
  const annotations = pick(undefined, undefined, { 'flotilla.dev/protect': 'true' });
  if (pick(true, false))
    return {
      ...configMaps,
      metadata: metadata(pick('c1', 'c2', 'c3'), { annotations }),
      data: { key: pick('a', 'b') },
    };
  const container = {
    name: 'app',
    image: pick('app:1', 'app:2'),
    envFrom: [{ configMapRef: { name: pick('c1', 'c2') } }],
  };
  const spec = { replicas: pick(1, 5, 12), template: { spec: { containers: [container] } } };
  return { ...deployments, metadata: metadata(pick('d1', 'd2', 'd3'), { annotations }), spec };
}

const affinity = (pick) =>
  pick(
    {},
    { labelSelector: { matchLabels: { env: pick('prod', 'staging') } } },
    { clusterNames: ['m0', pick('m1', 'm2')] },
  );

function propagationPolicy(pick) {
  const divided = { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Weighted' };
  const spread = [{ spreadByField: 'cluster', minGroups: 1, maxGroups: pick(1, 2) }];
  return karmada('PropagationPolicy', pick('p1', 'p2'), {
    resourceSelectors: pick([deployments], [deployments, configMaps], [{ ...deployments, name: 'd1' }], [configMaps]),
    placement: {
      clusterAffinity: affinity(pick),
      ...pick({}, { replicaScheduling: divided }, { spreadConstraints: spread }),
    },
    propagateDeps: pick(true, false),
    failover: pick(undefined, { cluster: { purgeMode: 'Gracefully' } }),
    priority: pick(0, 1),
    preemption: pick('Always', 'Never'),
    suspension: pick(undefined, undefined, undefined, { dispatchingOnClusters: { clusterNames: ['m1'] } }),
  });
}

function overridePolicy(pick) {
  const overriders = pick(
    { labelsOverrider: [{ operator: 'add', value: { overridden: pick('x', 'y') } }] },
    { plaintext: [{ path: '/spec/template/spec/containers/0/image', operator: 'replace', value: 'mirror' }] },
  );
  const resourceSelectors = pick([deployments], [deployments], [deployments, configMaps]);
  return karmada('OverridePolicy', 'o1', {
    resourceSelectors,
    overrideRules: [{ targetCluster: affinity(pick), overriders }],
  });
}

function rolloutPolicy(pick) {
  const stages = [
    { name: 'canary', targetCluster: affinity(pick) },
    { name: 'prod', maxConcurrency: pick(1, '100%'), approval: pick('Automatic', 'Automatic', 'Manual') },
  ];
  const resourceSelectors = pick([deployments], [deployments, configMaps]);
  return { ...karmada('RolloutPolicy', 'r1', { resourceSelectors, stages }), apiVersion: 'flotilla.dev/v1alpha1' };
}

function cluster(pick, state) {
  const { body } = pick(...state.all('objects').filter((object) => isCluster(object.body)));
  const taints = pick([], [{ key: 'busy', effect: pick('NoSchedule', 'NoExecute', 'NoExecute') }]);
  return { ...body, metadata: { ...body.metadata, labels: randomLabels(pick) }, spec: { taints } };
}

/** Any apply or delete, of a few objects that may or may not be there. */
export function randomProposal(pick, state) {
  const stored = state.all('objects').filter(({ body }) => !isCluster(body));
  if (stored.length > 0 && pick(true, false, false, false, false))
    return { deletion: { objects: [refOf(pick(...stored).body)], orphan: pick(true, false, false) } };
  const makers = [
    template,
    template,
    template,
    propagationPolicy,
    propagationPolicy,
    overridePolicy,
    pick(cluster, cluster, rolloutPolicy),
  ];
  const objects = Array.from({ length: pick(1, 2, 5) }, () => pick(...makers)(pick, state));
  const values = [...new Map(objects.map((object) => [object.metadata.name, object])).values()];
  const options = pick({}, {}, { app: 'shop', prune: pick(true, false) }, { app: 'shop', to: pick('all', 'tier=1') });
  return JSON.parse(JSON.stringify({ values, options }));
}
