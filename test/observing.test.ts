import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compareText, parseYaml, refOf, stringifyJson } from '@flotilla/core';
import { request } from 'undici';
import { expect, test, vi } from 'vitest';
import {
  Api,
  applyPolicyFor,
  configMap,
  hubForFile,
  members,
  overridePolicy,
  pathTo,
  policy,
  proxyForFile,
  root,
  secret,
  textsUnder,
  uniqueName,
  withRedis,
} from './harness/index.ts';

const [member, second] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy, second], flags: ['--no-agents'] });
const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

async function metric(name, labels = `cluster="${member.name}"`) {
  const lines = (await hub.api.get('/metrics')).split('\n');
  return Number(lines.find((line) => line.startsWith(`flotilla_${name}{${labels}} `))?.split(' ')[1]);
}

const reaches = (name, value, labels) => until(async () => expect(await metric(name, labels)).toBe(value));

test('metrics follow an agent in another process, whose logs name the cluster and the Work', async () => {
  const ns = uniqueName();
  const [map, app] = [configMap(ns, 'map'), { app: ns, to: `name=${member.name}` }];
  await hub.client.apply([map], app);
  await reaches('queue_depth', 1);
  expect(await metric('cluster_ready')).toBe(0);
  expect(await metric('queue_oldest_age_seconds')).toBeGreaterThan(0);

  const [busy, started] = [proxy.hold('PATCH', pathTo(map)), hub.startAgent()];
  (await busy).refuse(503, 'not now');
  await reaches('apply_duration_seconds_count', 1);
  await reaches('queue_depth', 0);
  const names = ['cluster_ready', 'queue_oldest_age_seconds', 'retries_total', 'conflicts_total'];
  expect(await Promise.all(names.map((name) => metric(name)))).toEqual([1, 0, 1, 0]);
  expect(await metric('works', `cluster="${member.name}",state="Applied"`)).toBe(1);

  const repair = proxy.hold('PATCH', pathTo(map));
  await member.patch(map, { data: { key: 'edited' } });
  const overtaken = await repair;
  await member.patch(map, { data: { key: 'edited again' } });
  await overtaken.forward();
  await reaches('drift_repairs_total', 1);
  expect(await metric('conflicts_total')).toBe(1);

  await hub.deploy([map, applyPolicyFor('report', [map], { drift: 'Report' })], app);
  await member.patch(map, { data: { key: 'edited' } });
  await reaches('drifted_works', 1);
  expect([await metric('drift_repairs_total'), await metric('retries_total')]).toEqual([1, 1]);

  const workId = await hub.workIdOf(map, member.name);
  const lines = (await started).stderr.split('\n').filter((line) => line.includes(`${ns}/map`));
  expect(lines.length).toBeGreaterThan(3);
  for (const line of lines) expect(JSON.parse(line)).toMatchObject({ cluster: member.name, workId });

  await hub.client.brakeSettings({ objects: 0, objectsPercent: 0, namedDeletes: true });
  await hub.client.delete({ objects: [refOf(map)] });
  await reaches('held_removals', 1);
  expect((await hub.api.call('GET', '/metrics', undefined, { authorization: '' })).status).toBe(401);
});

/** As it is, and in base64 at each of the three offsets at which it can lie in a longer text; and each of those again. */
function formsOf(value, rounds = 2) {
  if (rounds === 0) return [value];
  const encoded = ['', '.', '..'].map((lead) => btoa(lead + value).slice(4, -4));
  return [value, ...encoded.flatMap((form) => formsOf(form, rounds - 1))];
}

test("a planted Secret value is in no Redis file, backup, log, event, metric or viewer's reply", async () => {
  const ns = uniqueName();
  const values = Object.fromEntries(
    ['first', 'second', 'override', 'refused', 'edited'].map((use) => [use, `${crypto.randomUUID()}-${use}`]),
  );
  const { token } = await hub.client.createToken({ name: 'onlooker', role: 'viewer' });
  const viewer = new Api({ ...hub.api, token });
  const watched = ['v1/secrets', 'v1/events'].map((path) => `/api/${path}`);
  const { kinds } = await viewer.get('/flotilla/v1/kinds');
  const lists = kinds
    .filter(({ group }) => /karmada|flotilla/.test(group))
    .map(({ group, versions, plural }) => `/apis/${group}/${versions[0]}/${plural}`)
    .concat(watched);
  const { resourceVersion } = (await viewer.get(watched[0])).metadata;

  const login = (password) => secret(ns, 'login', { password });
  const pin = { path: '/data/pin', operator: 'add', value: btoa(values.override) };
  const stages = [
    { name: 'first', targetCluster: { clusterNames: [member.name] } },
    { name: 'second', targetCluster: { clusterNames: [second.name] }, approval: 'Manual' },
  ];
  const rollout = { ...applyPolicyFor('staged', [login('')], { stages }), kind: 'RolloutPolicy' };
  const broken = secret(ns, 'broken', { password: values.refused });
  // A simulated admission webhook, which repeats what it refuses.
  proxy.intercept('PATCH', pathTo(broken), ({ refuse }) =>
    refuse(422, `${values.refused} (${btoa(values.refused)}) is too weak`),
  );
  await hub.client.apply([
    login(values.first),
    broken,
    policy(ns, 'secrets', [login(''), broken]),
    overridePolicy(ns, 'pin', [login('')], { overriders: { plaintext: [pin] } }),
    applyPolicyFor('report', [login('')], { drift: 'Report', strategy: 'MergePatch' }),
  ]);
  await hub.settled([login('')]);
  await hub.deploy([rollout]);
  await until(async () => expect(await hub.statesOf(broken)).toMatchObject({ [member.name]: 'Failed' }));

  await hub.client.apply([login(values.second)]);
  await reaches('rollout_phase', 1, `namespace="${ns}",name="staged",phase="AwaitingApproval"`);
  expect((await member.get(login(''))).data).toEqual({ password: btoa(values.second), pin: pin.value });
  await second.patch(login(''), { stringData: { password: values.edited } });
  await reaches('drifted_works', 1, `cluster="${second.name}"`);

  const ask = async (route, body) => stringifyJson(await viewer.must('POST', `/flotilla/v1/${route}`, body));
  const read = async (path) => stringifyJson(await viewer.must('GET', path));
  const watch = async (path) => {
    const url = `${viewer.server}${path}?watch=true&timeoutSeconds=1&resourceVersion=${resourceVersion}`;
    const headers = { authorization: `Bearer ${token}` };
    return (await request(url, { dispatcher: viewer.dispatcher, headers })).body.text();
  };
  const redisFiles = () => textsUnder(join(hub.dataDir, 'redis'));
  await withRedis(hub, async (redis) => {
    await redis.config('SET', 'rdbcompression', 'no');
    await redis.save();
  });
  const places = {
    redis: redisFiles(),
    backup: [await hub.client.backup()],
    export: [
      stringifyJson(await hub.client.export()),
      stringifyJson(await hub.client.export({ cluster: member.name })),
    ],
    logs: [hub.process, ...hub.agents].map(({ stdout, stderr }) => stdout + stderr),
    events: [stringifyJson(await hub.api.list('/api/v1/events'))],
    metrics: [await viewer.get('/metrics')],
    lists: await Promise.all(lists.map(read)),
    watches: await Promise.all(lists.map(watch)),
    replies: [
      await read(pathTo(login(''))),
      await ask('status', {}),
      await ask('explain', { object: refOf(login('')) }),
      await ask('explain', { object: refOf(login('')), cluster: member.name }),
      await ask('rollout', { namespace: ns, name: 'staged', action: 'status' }),
    ],
  };

  const forms = Object.values(values).flatMap((value) => formsOf(value));
  const leaks = (texts) => forms.filter((form) => texts.some((text) => text.includes(form)));
  for (const [place, texts] of Object.entries(places)) {
    expect(leaks(texts), place).toEqual([]);
    expect(texts.join(), place).toContain(place === 'backup' ? hub.name : ns);
  }
  expect(places.events[0]).toContain('is too weak');
  // The search does find what is there.
  expect(leaks([stringifyJson(await hub.client.export({ cluster: member.name, includeSecrets: true }))])).not.toEqual(
    [],
  );
});

test('every metric that the alerts and the docs name exists, and every one that exists is in the docs', async () => {
  const served = await hub.api.get('/metrics');
  const namesIn = (text) => [...new Set(text.match(/\bflotilla_\w+/g))].sort(compareText);
  const { groups } = parseYaml(readFileSync(join(root, 'docs/alerts.yaml'), 'utf8'), 'alerts.yaml');
  const alerted = namesIn(groups[0].rules.map(({ expr }) => expr).join(' '));
  expect(alerted.length).toBeGreaterThan(5);
  expect(namesIn(served.replace(/^#.*/gm, ''))).toEqual(expect.arrayContaining(alerted));
  expect(namesIn(readFileSync(join(root, 'docs/reference/hub.md'), 'utf8'))).toEqual(
    namesIn(served.match(/^# TYPE .*/gm).join()),
  );
});
