import { expect, onTestFinished, test } from 'vitest';
import { configMap, deployment, hubForFile, members, proxyForFile, withMetadata } from './harness/index.ts';
import { edited, Scenario } from './harness/scenario.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const uidOf = async (object) => (await member.get(object)).metadata.uid;

test('a StatefulSet whose claims would go with it is not recreated', async () => {
  const scenario = new Scenario(hub, proxy, { onImmutableChange: 'Recreate' });
  const spec = { serviceName: 'old', persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } };
  const set = { ...deployment(scenario.ns, 'db', spec), kind: 'StatefulSet' };
  await scenario.deploy(set);
  const uid = await uidOf(set);
  expect(await scenario.failure(edited(set, (copy) => (copy.spec.serviceName = 'new')))).toContain('volume claims');
  expect(await uidOf(set)).toBe(uid);
});

test('a label reaches a Job that admission (simulated) has changed, and does not run it again', async () => {
  const scenario = new Scenario(hub, proxy, { onImmutableChange: 'Recreate' });
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'busybox' }] } };
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'once', namespace: scenario.ns },
    spec: { template },
  };
  const end = proxy.intercept('PATCH', `${scenario.ns}/jobs`, ({ forward }) => {
    end();
    return forward({ rewrite: (body) => body.replace('"busybox"', '"mirror/busybox"') });
  });
  onTestFinished(end);
  await scenario.deploy(job);
  const uid = await uidOf(job);

  await scenario.deploy(withMetadata(job, { labels: { team: 'a' } }));
  expect(await member.get(job)).toMatchObject({
    metadata: { uid, labels: { team: 'a' } },
    spec: { template: { spec: { containers: [{ image: 'mirror/busybox' }] } } },
  });
});

test('a change that CreateOnly kept back arrives with the next strategy, even where drift is only reported', async () => {
  const scenario = new Scenario(hub, proxy, { strategy: 'CreateOnly', drift: 'Report' });
  const version = (value) => configMap(scenario.ns, 'settings', { value });
  await scenario.deploy(version('1'));
  await scenario.deploy(version('2'));
  scenario.rules = { drift: 'Report' };
  await scenario.deploy(version('2'));
  expect((await member.get(version())).data).toEqual({ value: '2' });
});
