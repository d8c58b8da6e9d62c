import { describe, expect, test } from 'vitest';
import { describeProblem } from '../validation/schemas.ts';
import { overridePolicyProblems } from './override.ts';
import { propagationPolicyProblems } from './propagation.ts';

const apiVersion = 'policy.karmada.io/v1alpha1';
const resourceSelectors = [{ apiVersion: 'apps/v1', kind: 'Deployment' }];

describe('a propagation policy', () => {
  const problems = (spec, metadata = {}) =>
    propagationPolicyProblems({
      apiVersion,
      kind: 'PropagationPolicy',
      metadata: { name: 'p', namespace: 'shop', ...metadata },
      spec: { resourceSelectors, ...spec },
    }).map(describeProblem);
  const spread = (...spreadConstraints) => ({ placement: { spreadConstraints } });
  const groups = (...clusterAffinities) => ({ placement: { clusterAffinities } });
  const overflow = (group, replicaScheduling = { replicaDivisionPreference: 'Aggregated' }) => ({
    placement: {
      clusterAffinities: [{ affinityName: 'a', overflowAffinities: [{ affinityName: 'b' }], ...group }],
      replicaScheduling,
    },
  });
  const failover = (application) => ({
    propagateDeps: true,
    failover: { application: { decisionConditions: {}, ...application } },
  });
  const team = { groupByLabelKey: 'team' };

  test.each([
    [{ preemption: 'Always' }, 'resourceSelectors[0].name: is required'],
    [{ priority: 2 ** 31 }, 'priority: must fit'],
    [{ schedulerName: 'another' }, 'schedulerName: is not supported'],
    [{ schedulePriority: { priorityClassName: 'high' } }, 'priorityClassSource: is required'],
    [{ suspension: { dispatching: true, dispatchingOnClusters: { clusterNames: ['a'] } } }, 'dispatchingOnClusters: '],
    [{ ...failover(), propagateDeps: false }, 'propagateDeps: must be true'],
    [failover({ purgeMode: 'Never', gracePeriodSeconds: 5 }), 'gracePeriodSeconds: is only for'],
    [failover({ gracePeriodSeconds: 0 }), 'gracePeriodSeconds: must be at least 1'],
    [failover({ decisionConditions: { tolerationSeconds: -1 } }), 'tolerationSeconds: must not be negative'],
    [failover({ statePreservation: { rules: [] } }), 'statePreservation: is not supported'],
    [{ placement: { clusterAffinity: {}, clusterAffinities: [{ affinityName: 'a' }] } }, 'clusterAffinities: cannot'],
    [{ placement: { clusterTolerations: [{ operator: 'Gt' }] } }, 'clusterTolerations[0].operator: '],
    [{ placement: { workloadAffinity: { affinity: team, antiAffinity: team } } }, 'groupByLabelKey: must differ'],
    [groups({ affinityName: 'a' }, { affinityName: 'a' }), 'clusterAffinities[1].affinityName: is the name of'],
    [groups({ affinityName: 'a b' }), 'affinityName: must be'],
    [groups({ affinityName: 'a'.repeat(33) }), 'affinityName: must be at most 32'],
    [overflow({}), 'overflowAffinities: needs a group'],
    [overflow({ exclude: ['x'] }, {}), 'overflowAffinities: needs replicaScheduling'],
    [overflow({ exclude: ['x'], affinityName: 'b' }), 'overflowAffinities[0].affinityName: is the name of'],
    [spread({ spreadByField: 'region' }), 'spreadConstraints: spreading by region also needs'],
    [spread({ spreadByField: 'cluster', spreadByLabel: 'a' }), 'spreadByLabel: cannot'],
    [spread({ spreadByField: 'cluster' }, {}), 'spreadConstraints[1].spreadByField: an earlier'],
    [spread({ minGroups: 3, maxGroups: 2 }), 'maxGroups: must be at least minGroups'],
    [spread({ minGroups: -1 }), 'minGroups: must not be negative'],
  ])('with %j is refused at %s', (spec, message) => {
    expect(problems(spec)).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    { association: true },
    { placement: { clusterAffinity: {}, clusterAffinities: [] } },
    { placement: { clusterTolerations: [{}, { operator: 'Exists' }, { key: 'a', effect: 'PreferNoSchedule' }] } },
    { suspension: { dispatching: false, dispatchingOnClusters: { clusterNames: ['a'] } } },
    failover({ gracePeriodSeconds: 5 }),
    overflow({ labelSelector: {} }, { weightPreference: { dynamicWeight: 'AvailableReplicas' } }),
    spread({ spreadByLabel: 'tier', minGroups: 2, maxGroups: 0 }),
    spread({ spreadByField: 'zone' }, {}),
  ])('with %j is accepted', (spec) => {
    expect(problems(spec)).toEqual([]);
  });

  test('is accepted as Karmada exports it', () => {
    const defaults = { conflictResolution: 'Abort', preemption: 'Never', schedulerName: 'default-scheduler' };
    const metadata = {
      labels: { 'propagationpolicy.karmada.io/permanent-id': '0b3b6c4e-5d0a-4a53-9a0e-3f6f1d0c7a11' },
      finalizers: ['karmada.io/propagation-policy-controller'],
    };
    expect(problems({ ...defaults, priority: 0, placement: {} }, metadata)).toEqual([]);
  });
});

describe('an override policy', () => {
  const problems = (spec, variables = 'true') =>
    overridePolicyProblems({
      apiVersion,
      kind: 'OverridePolicy',
      metadata: { name: 'o', namespace: 'shop', annotations: { 'flotilla.dev/variables': variables } },
      spec,
    }).map(describeProblem);
  const rule = (name, overrider) => ({ overrideRules: [{ overriders: { [name]: [overrider] } }] });
  const labels = (value) => rule('labelsOverrider', { operator: 'add', value });
  const plaintext = (value) => rule('plaintext', { path: '/a', operator: 'add', value });
  const json = (patch) => rule('fieldOverrider', { fieldPath: '/a', json: [{ subPath: '/b', ...patch }] });

  test.each([
    [{ ...plaintext(1), targetCluster: {} }, 'spec.targetCluster: cannot'],
    [{ ...plaintext(1), ...plaintext(1).overrideRules[0] }, 'spec.overriders: cannot'],
    [{ overrideRules: [{}] }, 'overriders: is required'],
    [{ resourceSelectors: [{ ...resourceSelectors[0], namespace: 'other' }] }, 'namespace: must be the policy'],
    [labels({ a: 'hunter2!' }), 'labelsOverrider[0].value.a: must be'],
    [labels({ a: '${cluster.name}/hunter2' }), 'value.a: must be'],
    [labels({ 'a b': 'c' }), 'the key must be'],
    [labels(JSON.parse('{"__proto__": 1}')), '__proto__'],
    [rule('annotationsOverrider', { operator: 'add', value: { 'a b': 'c' } }), 'the key must be'],
    [rule('argsOverrider', { containerName: 'a', operator: 'replace' }), 'operator: must be add or remove'],
    [rule('imageOverrider', { component: 'Tag', operator: 'remove', predicate: { path: 'a' } }), 'predicate.path: '],
    [rule('fieldOverrider', { fieldPath: '/a' }), 'needs either json or yaml'],
    [json({ operator: 'add' }), 'json[0].value: is required'],
    [json({ operator: 'remove', value: 'hunter2' }), 'json[0].value: must be left out'],
    [json({ operator: 'remove', subPath: 'b' }), 'subPath: must be a JSON pointer'],
    [plaintext({ a: ['${hunter2}'] }), 'plaintext[0].value.a[0]: has an unknown'],
    [plaintext('hunter2${cluster.name'), 'unclosed'],
    [plaintext('${cluster.labels.}'), 'unknown'],
    [plaintext('${cluster.zone}'), 'unknown'],
  ])('with %j is refused at %s, and no value is repeated', (spec, message) => {
    expect(problems(spec).join()).toContain(message);
    expect(problems(spec).join()).not.toContain('hunter2');
  });

  test.each([
    {},
    { ...plaintext(1), overriders: {} },
    plaintext('$${HOME} $(POD) $ {}'),
    labels({ a: '${cluster.labels.example.com/tier}-${cluster.region}' }),
    json({ operator: 'add', value: false }),
  ])('with %j is accepted', (spec) => {
    expect(problems(spec)).toEqual([]);
  });

  test('has variables only with the annotation', () => {
    expect(problems(plaintext('${HOME}'), 'false')).toEqual([]);
    expect(problems(labels({ a: '${cluster.name}' }), 'false')).toHaveLength(1);
    expect(problems({}, 'yes').join()).toContain('must be "true" or "false"');
  });
});
