import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { builtInKinds, readManifests, refOf } from '@flotilla/core';
import { expect, test, vi } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  hubForTest,
  members,
  overridePolicy,
  pathTo,
  proxyForFile,
  scratchFolder,
  secret,
  uniqueName,
  withMetadata,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';

const [member, stranger] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const writes = () => proxy.requests.filter(({ method, url }) => method !== 'GET' && url.includes(ns)).length;
const dataOf = async (object) => (await member.get(object))?.data;

// The tests tell one story, and run in order.
const ns = uniqueName();
const app = { app: ns, to: 'all' };
const file = join(scratchFolder(), 'hub.backup');
const [same, changed, deleted, reborn, added] = ['same', 'changed', 'deleted', 'reborn', 'added'].map((name) =>
  configMap(ns, name),
);
const [web, login] = [deployment(ns, 'web'), secret(ns, 'login', { password: 'hunter2' })];
const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { namespace: ns } };
const roles = ['a:b', 'A:b', '..a'].map((name) => withMetadata(role, { name }));
const setting = (path, value) => ({ overriders: { plaintext: [{ path, operator: 'add', value }] } });
const overrides = [
  overridePolicy(ns, 'scale', [web], setting('/spec/replicas', 3)),
  overridePolicy(ns, 'login', [login], setting('/data/pin', btoa('1234'))),
];
const job = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { namespace: ns, name: 'migrate' },
  spec: {
    ttlSecondsAfterFinished: 0,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'migrate:1' }] } },
  },
};
const kept = [same, changed, deleted, web, login, job];
const workIds = (on) => Promise.all(kept.map((object) => on.workIdOf(object, member.name)));
await hub.client.apply(overrides);
await hub.deploy([...kept, ...roles, reborn], app);
const ids = await workIds(hub);
const [firstEvent] = await hub.eventsOf(same);

const objectsIn = (folder) =>
  readdirSync(folder).map((name) => readManifests(readFileSync(join(folder, name)), name)[0].value);

test('an export is applied back unchanged, holds no Secret value, and overwrites nothing', async () => {
  const out = join(scratchFolder(), 'new');
  const { stderr } = await hub.run(['export', '--out', out]);
  expect(stderr).toContain(`Secret/${ns}/login, OverridePolicy/${ns}/login`);
  const { objects } = JSON.parse(await outputOf(hub.run(['apply', '-R', '-f', out, '-o', 'json'])));
  expect(objects.map(({ outcome }) => outcome)).toEqual(Array(12).fill('unchanged'));
  expect(objects.map(({ name }) => name)).not.toContain('login');

  expect(await errorOf(hub.run(['export', '--out', out, '--include-secrets']))).toContain('is not empty');
  expect(readdirSync(out)).toHaveLength(12);
  await expect(hub.client.export({ cluster: 'absent' })).rejects.toThrow('no cluster named absent');
});

test("kubectl takes a cluster's export to a cluster that has none of it", async () => {
  const out = scratchFolder();
  await outputOf(hub.run(['export', '--cluster', member.name, '--include-secrets', '--out', out]));
  expect(statSync(join(out, `1_${ns}_secret_login.yaml`)).mode & 0o777).toBe(0o600);
  expect(JSON.stringify(objectsIn(out))).not.toContain('flotilla.dev');

  await outputOf(kubectl(stranger, ['apply', '-f', out]));
  expect((await stranger.get(web)).spec.replicas).toBe(3);
  expect((await stranger.get(login)).data).toEqual({ password: btoa('hunter2'), pin: btoa('1234') });
  expect(await stranger.list(pathTo(roles[0], { collection: true }))).toHaveLength(3);
});

test('a backup replaces only a backup', async () => {
  // The backup catches one removal on its way.
  const release = proxy.intercept('DELETE', pathTo(reborn), ({ refuse }) => refuse(503, 'not now'));
  await hub.client.delete({ objects: [refOf(reborn)] });
  await until(async () => expect(await hub.statesOf(reborn)).toEqual({ [member.name]: 'Removing' }));

  const precious = join(scratchFolder({ 'hub.key': 'precious' }), 'hub.key');
  writeFileSync(file, await hub.client.backup());
  const [refusal, saved] = await Promise.all([
    errorOf(hub.run(['backup', '--out', precious])),
    outputOf(hub.run(['backup', '--out', file])),
  ]);
  expect([refusal, readFileSync(precious, 'utf8')]).toEqual([expect.stringContaining('not a backup'), 'precious']);
  expect(saved).toContain('10 Works and 1 cluster');

  release();
  await hub.client.retry();
  await hub.settled([reborn]);
  await hub.remove([deleted]);
  await hub.deploy([configMap(ns, 'changed', { key: 'newer', more: 'x' }), added, reborn], app);
});

/** The members are ahead of the backup. Nothing is written until the resume, and then only what `status` showed. */
async function expectPausedThenRight(restored, writesBefore) {
  expect(await workIds(restored)).toEqual(ids);
  const [status, drift] = await Promise.all([
    outputOf(restored.run(['status'])),
    outputOf(restored.run(['status', '--drift'])),
  ]);
  expect(status).toContain('flotilla resume --all');
  expect(status).toMatch(/changed on \w+: Waiting: .*not updated yet/);
  expect(status).toMatch(/deleted on \w+: Waiting: .*not created yet/);
  expect(drift).toMatch(/changed +\w+ +data.key +"value" +"newer"/);
  expect(drift).not.toMatch(/same|web|login|migrate/);
  expect(writes()).toBe(writesBefore);

  await restored.client.resume({ all: true });
  await restored.settled([...kept, reborn]);
  expect(await Promise.all([changed, deleted, added, reborn].map(dataOf))).toEqual(Array(4).fill({ key: 'value' }));
  expect(writes()).toBe(writesBefore + 2);
}

test('a hub that has data asks, and then goes back without a write', async () => {
  const configMaps = builtInKinds.find(({ kind }) => kind === 'ConfigMap');
  const { resourceVersion } = await hub.client.list(configMaps);
  const watch = hub.client.watch(configMaps, { resourceVersion, fieldSelector: 'metadata.name=added' });
  const ending = watch.next().catch(({ code }) => code);
  const before = writes();

  expect(await errorOf(hub.run(['restore', file]))).toMatch(/This replaces .*added.* add --yes/);
  await expect(hub.client.restore(readFileSync(file, 'utf8'))).rejects.toMatchObject({ code: 'Conflict' });
  expect(await outputOf(hub.run(['restore', file, '--yes']))).toContain('Dispatch is paused');
  expect(await ending).toBe('Expired');
  expect(await hub.api.get(added)).toBeUndefined();
  await expectPausedThenRight(hub, before);
});

test('a fresh hub with the same key takes over, and does not run a Job again', async () => {
  await hub.remove([deleted]);
  await hub.deploy([configMap(ns, 'changed', { key: 'newer', more: 'x' })], app);
  await hub.stop();
  await member.must('DELETE', job, { propagationPolicy: 'Background' });
  const before = writes();

  const fresh = await hubForTest({ name: hub.name, flags: ['--key-file', join(hub.dataDir, 'hub.key')] });
  await outputOf(fresh.run(['restore', file]));
  expect((await fresh.eventsOf(same)).map(({ metadata }) => metadata.name)).toContain(firstEvent.metadata.name);
  const { entries } = JSON.parse(await outputOf(fresh.run(['audit', '-o', 'json'])));
  expect(entries.map(({ action }) => action).join()).toMatch(/apply.*backup,restore$/);
  await expectPausedThenRight(fresh, before);
  expect(await member.get(job)).toBeUndefined();
});
