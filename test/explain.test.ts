import { refOf } from '@flotilla/core';
import { expect, test, vi } from 'vitest';
import {
  byWeights,
  configMap,
  deployment,
  hubForFile,
  members,
  on,
  overridePolicy,
  policy,
  secret,
  uniqueName,
} from './harness/index.ts';

const hub = await hubForFile({ members });
const [first, second, third] = members.map(({ name }) => name);

async function explain(...words) {
  const { code, stdout, stderr } = await hub.run(['explain', ...words]);
  expect(code, stderr).toBe(0);
  return stdout.replace(/ {2,}/g, ' ');
}

function overriding(object, overriders) {
  return overridePolicy(object.metadata.namespace, 'tailor', [object], { overriders });
}

test.concurrent('a divided workload: its policies, each cluster, the arithmetic and the overrides', async () => {
  const ns = uniqueName();
  const web = deployment(ns, 'web', { replicas: 7 });
  const replicaScheduling = byWeights(members, [2, 1]);
  await hub.deploy([
    web,
    policy(ns, 'web', [web], { placement: { clusterAffinity: { exclude: [third] }, replicaScheduling } }),
    policy(undefined, ns, [web]),
    overriding(web, { imageOverrider: [{ component: 'Registry', operator: 'replace', value: 'mirror.example' }] }),
  ]);

  const [whole, narrowed, loser] = await Promise.all([
    explain('deployment/web', '-n', ns),
    explain('deploy', 'web', '-n', ns, '--cluster', third, '-o', 'json'),
    explain(`cpp/${ns}`),
  ]);
  expect(whole).toContain(`PropagationPolicy/${ns}/web claims it`);
  expect(whole).toContain(`ClusterPropagationPolicy/${ns} lost: a namespaced policy comes before`);
  expect(whole).toMatch(new RegExp(`${first} Applied.* weight 2 gives it 5 of 7 replicas`));
  expect(whole).toContain(`${third} the policy lists it under exclude`);
  expect(whole).toContain(`${second} 7 × 1/3 = 2.33, rounded to 2`);
  expect(whole).toMatch(new RegExp(`on ${first}, ${second}:\n- .*: nginx:1.27\n\\+ .*: mirror.example/nginx:1.27`));
  expect(JSON.parse(narrowed)).toMatchObject({ clusters: [{ cluster: third, chosen: false }], targets: [] });
  expect(loser).toContain(`Deployment/${ns}/web to PropagationPolicy/${ns}/web`);
});

test.concurrent('an unclaimed object gets its nearest miss, and an unknown one its namespace', async () => {
  const ns = uniqueName();
  await hub.deploy([configMap(ns, 'prices'), policy(ns, 'shop', [configMap(ns, 'prizes')])]);

  const [unclaimed, unknown] = await Promise.all([explain('cm/prices', '-n', ns), hub.run(['explain', 'cm/prices'])]);
  expect(unclaimed).toContain(`The nearest miss is PropagationPolicy/${ns}/shop`);
  expect(unclaimed).toContain('it selects the name prizes, not prices');
  expect(unknown).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(`add -n ${ns}`) });
  const object = refOf(configMap(ns, 'prices'));
  await expect(hub.client.explain({ object, cluster: 'nowhere' })).rejects.toThrow('no cluster named nowhere');
  await expect(hub.client.explain({})).rejects.toThrow('object');
  const application = { group: 'flotilla.dev', kind: 'Application', namespace: '', name: ns };
  await expect(hub.client.explain({ object: application })).rejects.toThrow('not something that the hub places');
});

test.concurrent('a Secret shows no value, and once deleted says what keeps it on a cluster', async () => {
  const ns = uniqueName();
  const login = secret(ns, 'login', { password: 'hunter2' });
  const plaintext = [{ path: '/stringData/password', operator: 'replace', value: 'swordfish' }];
  await hub.deploy([login, policy(ns, 'login', [login], on(first)), overriding(login, { plaintext })], { app: ns });

  const object = refOf(login);
  const shown = (await explain('secret/login', '-n', ns)) + JSON.stringify(await hub.client.explain({ object }));
  expect(shown).toContain('stringData.password: ***');
  for (const value of ['hunter2', 'swordfish'].flatMap((text) => [text, btoa(text)]))
    expect(shown).not.toContain(value);

  await hub.client.suspend({ app: ns });
  await hub.client.delete({ objects: [object] });
  await vi.waitFor(async () => expect(await hub.statesOf(login)).toEqual({ [first]: 'Held' }), { timeout: 30_000 });
  const deleted = await explain('secret/login', '-n', ns);
  expect(deleted).toContain('is deleted from the hub');
  expect(deleted).toContain(`${first} Suspended the application is suspended`);
});
