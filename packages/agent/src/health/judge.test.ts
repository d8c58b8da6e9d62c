import { healthRuleSpecSchema } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { evaluateCel } from '../expressions/cel.ts';
import { verdictOn } from './judge.fixture.ts';
import { shippedRules } from './shipped-rules.ts';

const is = (type, status = 'True', reason?) => ({ conditions: [{ type, status, reason }] });
const brief = ({ health, source }) => `${health.status}${health.final ? '!' : ''} by ${source}`;

describe('a shipped rule', () => {
  test('is a valid HealthRule, and the only one for its kind', () => {
    for (const rule of shippedRules) {
      healthRuleSpecSchema.parse(rule);
      for (const expression of [rule.healthyWhen, rule.failedWhen, rule.message].filter(Boolean))
        expect(evaluateCel(expression, { metadata: {} }).undecided ?? '').not.toMatch(/unbound|unresolved/);
    }
    expect(new Set(shippedRules.map(({ group, kind }) => `${kind}.${group}`)).size).toBe(shippedRules.length);
  });

  test.each([
    ['VirtualService.networking.istio.io', undefined, 'Healthy'],
    ['VirtualService.networking.istio.io', { validationMessages: [{ level: 'ERROR' }] }, 'Progressing'],
    ['ServiceMonitor.monitoring.coreos.com', undefined, 'Healthy'],
    ['ServiceMonitor.monitoring.coreos.com', { bindings: [is('Accepted', 'False')] }, 'Degraded'],
    ['HTTPRoute.gateway.networking.k8s.io', undefined, 'Progressing'],
    ['HTTPRoute.gateway.networking.k8s.io', { parents: [is('Accepted')] }, 'Healthy'],
    ['HTTPRoute.gateway.networking.k8s.io', { parents: [is('Accepted'), is('Accepted', 'False')] }, 'Degraded'],
    ['Rollout.argoproj.io', { phase: 'Paused' }, 'Progressing'],
    ['Rollout.argoproj.io', { phase: 'Degraded', ...is('Progressing', 'False', 'RolloutAborted') }, 'Degraded!'],
    ['AnalysisRun.argoproj.io', { phase: 'Running' }, 'Progressing'],
    ['CertificateRequest.cert-manager.io', is('Denied'), 'Degraded!'],
    ['DataVolume.cdi.kubevirt.io', { phase: 'WaitForFirstConsumer', ...is('Ready', 'False') }, 'Healthy'],
    ['Upstream.gloo.solo.io', { state: 2 }, 'Progressing'],
    ['Cluster.postgresql.cnpg.io', { phase: 'Cluster upgrade delayed', ...is('Ready') }, 'Progressing'],
    ['ClusterServiceVersion.operators.coreos.com', { phase: 'InstallReady' }, 'Progressing'],
    ['HelmRepository.source.toolkit.fluxcd.io', { observedGeneration: -1 }, 'Healthy', { type: 'oci' }],
    ['HelmRepository.source.toolkit.fluxcd.io', { observedGeneration: -1 }, 'Progressing'],
  ])('finds %s with %j %s', async (kind, status, verdict, spec = {}) => {
    expect(brief(await verdictOn(kind, { spec, status }))).toBe(`${verdict} by Shipped`);
  });
});

describe("a user's rule", () => {
  const [kind, names] = ['Cluster.postgresql.cnpg.io', { name: 'db', kind: 'Cluster', group: 'postgresql.cnpg.io' }];
  const ofHub = [{ ...names, healthyWhen: 'status.up', failedWhen: 'status.code == 9', message: 'status.note' }];

  test.each([
    [{ up: true, phase: 'Failed' }, {}, 'Healthy by HealthRule/db'],
    [{ up: false, phase: 'Failed' }, {}, 'Progressing by HealthRule/db'],
    [{ up: true, code: 9 }, {}, 'Degraded! by HealthRule/db'],
    [{ up: true, code: 9, observedGeneration: 0 }, {}, 'Progressing by Conventions'],
    [{ code: 9 }, { healthyWhen: 'true' }, 'Healthy by ApplyPolicy'],
    [{ code: 9 }, { healthyWhen: 'false' }, 'Degraded! by HealthRule/db'],
    [{ up: true }, { failedWhen: 'status.up' }, 'Degraded! by ApplyPolicy'],
    [{ up: true }, { failedWhen: 'status.absent' }, 'Healthy by HealthRule/db'],
  ])('with %j and the policy %j gives %s', async (status, policy, verdict) => {
    expect(brief(await verdictOn(kind, { status }, { ofHub, policy }))).toBe(verdict);
  });

  test('gives its message, or else the expression', async () => {
    const reasonFor = async (status) => (await verdictOn(kind, { status }, { ofHub })).health.reason;
    expect(await reasonFor({ code: 9, note: 'disk full' })).toBe('disk full');
    expect(await reasonFor({ code: 9 })).toBe('status.code == 9 holds');
  });

  test('with only failedWhen leaves the rest to the shipped rule', async () => {
    const rules = { ofHub: [{ ...names, failedWhen: 'false' }] };
    expect(brief(await verdictOn(kind, { status: { phase: 'Ready' } }, rules))).toBe('Progressing by Shipped');
  });

  test('does not make old pods new', async () => {
    const paused = { spec: { paused: true }, status: { observedGeneration: 1, replicas: 1, readyReplicas: 1 } };
    const { health } = await verdictOn('Deployment.apps', paused, { policy: { healthyWhen: 'true' } });
    expect(health.oldPodsOnly).toBe(true);
  });
});
