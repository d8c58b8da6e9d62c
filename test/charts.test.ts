import { join } from 'node:path';
import { compareText, readManifests } from '@flotilla/core';
import { findPrograms } from '@flotilla/sandbox';
import { expect, test } from 'vitest';
import { members, pathTo, root, scratchFolder, start, startFlotilla, uniqueName } from './harness/index.ts';
import { outputOf } from './harness/programs.ts';

const { helm } = await findPrograms(['helm']);
const [cluster] = members;

function render(chart, ns, values) {
  const home = scratchFolder({ 'values.json': JSON.stringify(values) });
  const args = ['template', 'test', `${root}charts/${chart}`, '-n', ns, '-f', join(home, 'values.json')];
  return start(helm, args, { env: { HOME: home, KUBECONFIG: cluster.kubeconfig } }).ended;
}

/** Pod Security judges pods, and no controller runs here, so this is the pod that one would make. */
function podOf({ metadata: { namespace }, spec: { template, volumeClaimTemplates = [] } }) {
  const claims = volumeClaimTemplates.map(({ metadata: { name } }) => ({
    name,
    persistentVolumeClaim: { claimName: name },
  }));
  const spec = { ...template.spec, volumes: [...(template.spec.volumes ?? []), ...claims] };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...template.metadata, namespace, name: 'pod' }, spec };
}

const helps = Object.fromEntries(
  ['hub', 'agent'].map((command) => [command, outputOf(startFlotilla([command, '--help']).ended)]),
);
const image = { repository: 'registry.example.com/flotilla', tag: '1' };
const shared = {
  redis: { existingSecret: 'redis' },
  identity: { existingSecret: 'identity' },
  tls: { existingSecret: 'tls', privateAuthority: true },
};

test.each([
  ['a hub with its own Redis', 'flotilla-hub', {}, ['Service', 'ServiceAccount', 'StatefulSet']],
  ['several hubs', 'flotilla-hub', { replicas: 2, ...shared }, ['Service', 'ServiceAccount', 'StatefulSet']],
  [
    'a pull agent',
    'flotilla-agent',
    { config: 'kind: AgentConfig', httpsProxy: 'http://proxy.example.com:3128' },
    ['ClusterRoleBinding', 'Deployment', 'Secret', 'ServiceAccount'],
  ],
])('the chart for %s is taken by a real API server, under the restricted level', async (_, chart, values, kinds) => {
  const ns = uniqueName();
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: ns, labels } });
  const rendered = await outputOf(render(chart, ns, { ...values, image }));
  const objects = readManifests(Buffer.from(rendered), chart).map(({ value }) => value);
  expect(objects.map(({ kind }) => kind).sort(compareText)).toEqual(kinds);
  const creating = (object) =>
    cluster.call('POST', `${pathTo(object, { collection: true })}?fieldValidation=Strict`, object);
  for (const object of objects) expect(await creating(object)).toMatchObject({ status: 201 });

  const pod = podOf(objects.find(({ spec }) => spec?.template));
  const asRoot = { ...pod, spec: { ...pod.spec, securityContext: { runAsUser: 0 } } };
  expect((await creating(asRoot)).body.message).toContain('violates PodSecurity "restricted');
  expect(await creating(pod)).toMatchObject({ status: 201 });

  const { containers, initContainers = [] } = pod.spec;
  for (const container of [...containers, ...initContainers]) {
    expect(Object.keys(container)).toEqual(expect.arrayContaining(['livenessProbe', 'readinessProbe']));
    expect(Object.keys(container.resources.limits)).toEqual(['cpu', 'memory']);
  }
  expect(containers[0].image).toBe('registry.example.com/flotilla:1');
  const [command, ...flags] = containers[0].args;
  for (const flag of flags) expect(await helps[command]).toContain(`  ${flag.split('=')[0]} <`);
});

test('several hubs that would not share their data are refused', async () => {
  const { code, stderr } = await render('flotilla-hub', 'default', { replicas: 2 });
  expect([code, stderr]).toEqual([1, expect.stringContaining('Several hubs must share')]);
});
