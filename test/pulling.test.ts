import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseYaml } from '@flotilla/core';
import { freePort } from '@flotilla/sandbox';
import { shutDownRedis } from '@flotilla/store';
import { describe, expect, test } from 'vitest';
import { configMap, hubForFile, members, namespace, scratchFolder, uniqueName, withRedis } from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';
import { forwardProxyTo, joinPull, podOn, startAgentWith, startPullAgent } from './harness/pulling.ts';

const [pushed, edge, spare] = members;
const hub = await hubForFile({ members: [pushed] });

const clusterOf = (name) => hub.api.get(`/apis/cluster.karmada.io/v1alpha1/clusters/${name}`);
const pullUsers = async () =>
  (await withRedis(hub, (redis) => redis.acl('USERS'))).filter((name) => name !== 'default');

describe('a pull cluster', () => {
  const ns = uniqueName();
  const settings = (value) => configMap(ns, 'settings', { value });
  const deploy = (value) => hub.deploy([settings(value)], { app: ns, to: 'all' });
  const valueOn = async (member) => (await member.get(settings('')))?.data.value;
  const file = join(scratchFolder(), 'edge.yaml');
  let agent;

  test("joins with no credentials, and the hub's own agent leaves it alone", async () => {
    const said = await outputOf(hub.run(['join', 'edge', '--mode', 'pull', '--out', file, '--label', 'site=shop']));
    const config = parseYaml(readFileSync(file, 'utf8'), file);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(config).toEqual({
      apiVersion: 'flotilla.dev/v1alpha1',
      kind: 'AgentConfig',
      cluster: 'edge',
      hub: { url: hub.api.server, certificateAuthority: hub.api.certificateAuthority },
      redis: { user: (await pullUsers())[0], password: expect.any(String) },
      dataKey: expect.any(String),
    });
    expect(said).not.toContain(config.redis.password);

    await hub.client.apply([settings('1')], { app: ns, to: 'all' });
    await expect.poll(() => hub.statesOf(settings('1'))).toEqual({ edge: 'Unknown', member1: 'Applied' });
    expect(await clusterOf('edge')).toMatchObject({ metadata: { labels: { site: 'shop' } }, status: { mode: 'Pull' } });
  });

  test('is served through HTTPS_PROXY, over cut connections too', async () => {
    const proxy = await forwardProxyTo(hub);
    const first = await startPullAgent({ file }, edge, { HTTPS_PROXY: proxy.url }).printed('is running');
    await hub.settled([settings('1')]);
    expect(await valueOn(edge)).toBe('1');
    proxy.cut();
    await deploy('2');
    expect(await valueOn(edge)).toBe('2');
    expect(new Set(proxy.targets)).toEqual(new Set([`127.0.0.1:${hub.port}`]));

    const bypassed = await forwardProxyTo(hub);
    agent = startPullAgent({ file }, edge, { HTTPS_PROXY: bypassed.url, NO_PROXY: 'example.com,127.0.0.1' });
    await agent.printed('is running');
    expect((await first.stop()).code).toBe(0);
    await deploy('3');
    expect(bypassed.targets).toEqual([]);
  });

  test('has its agent listed beside the others, with clusters and load', async () => {
    await expect
      .poll(() => hub.client.agents())
      .toMatchObject([
        { name: agent.stdout.split(' ')[0], mode: 'pull', clusters: ['edge'], load: { workers: 8, pending: 0 } },
        { mode: 'push', clusters: ['member1'] },
      ]);
    // An agent tells of its load only when it checks in.
    await expect.poll(async () => (await hub.client.agents())[0].load.handled).toBeGreaterThan(0);
    const [text, json] = await Promise.all(
      [[], ['-o', 'json']].map((flags) => outputOf(hub.run(['get', 'agents', ...flags]))),
    );
    expect(text).toMatch(
      /^NAME +MODE +CLUSTERS +ACTIVE +PENDING +HANDLED +MEMORY +AGE\n\S+ +pull +edge +\d\/8 +0 +[1-9]/,
    );
    expect(JSON.parse(json).items.map(({ clusters }) => clusters)).toEqual([['edge'], ['member1']]);
  });

  test('answers dry runs and imports, reports its capacity, and can be suspended', async () => {
    const { clusters } = await hub.client.plan([settings('4'), configMap(ns, 'bad', { 'a b': '' })], { app: ns });
    const checks = clusters
      .find(({ cluster }) => cluster === 'edge')
      .changes.map(({ name, check }) => [name, check.result]);
    expect(Object.fromEntries(checks)).toEqual({ settings: 'passed', bad: 'failed' });
    expect((await clusterOf('edge')).status.nodeSummary).toEqual({ totalNum: 0, readyNum: 0 });

    const found = configMap(uniqueName(), 'found');
    await edge.create(namespace(found.metadata.namespace));
    await edge.create(found);
    await hub.client.import('edge', { namespace: found.metadata.namespace });
    await expect.poll(() => hub.statesOf(found)).toEqual({ edge: 'Applied' });

    await expect.poll(async () => (await hub.client.suspend({ cluster: 'edge' })).pending).toEqual([]);
    await hub.client.apply([settings('4')], { app: ns });
    await expect.poll(() => hub.statesOf(settings('4'))).toEqual({ edge: 'Held', member1: 'Applied' });
    expect(await valueOn(edge)).toBe('3');
    await hub.client.resume({ cluster: 'edge' });
    await expect.poll(() => valueOn(edge)).toBe('4');
  });

  test('refuses its config on another cluster, and a cluster under a second name, before any write', async () => {
    const twin = await joinPull(hub, 'twin');
    const [misplaced, doubled] = await Promise.all([
      errorOf(startPullAgent({ file }, spare).ended),
      errorOf(startPullAgent(twin, pushed).ended),
    ]);
    expect(misplaced).toContain('This config is for edge, which is another cluster');
    expect(doubled).toContain('already joined under another name');
    expect(await valueOn(spare)).toBeUndefined();
    await hub.client.unjoin('twin');
  });

  test('goes on after Redis restarts, which forgets its user', async () => {
    await shutDownRedis(hub.redisUrl);
    await expect.poll(() => hub.client.apply([settings('5')], { app: ns })).toBeDefined();
    await expect.poll(() => valueOn(edge)).toBe('5');
    expect(await pullUsers()).toHaveLength(1);
  });

  test('is purged by unjoin, which revokes its user and cuts its agent off', async () => {
    expect(await hub.client.unjoin('edge', { purge: true })).toMatchObject({ removed: 2, left: [] });
    expect(await valueOn(edge)).toBeUndefined();
    expect(await pullUsers()).toEqual([]);
    expect(await withRedis(hub, (redis) => redis.client('LIST'))).not.toContain('user=flotilla');
    await expect.poll(() => agent.stderr).toContain("The hub does not know this agent's config");
    expect(await withRedis(hub, (redis) => redis.keys('*edge*'))).toEqual([]);
    expect((await agent.stop()).code).toBe(0);
  });
});

test("an agent runs on its pod's service account, keeps to its namespace, and answers probes", async () => {
  const ns = uniqueName();
  await spare.create(namespace(ns));
  const tokenOf = async (name) => {
    await spare.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: ns, name } });
    const path = `/api/v1/namespaces/${ns}/serviceaccounts/${name}/token`;
    return (await spare.must('POST', path, { spec: {} })).status.token;
  };
  await spare.create({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name: ns },
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'Group', name: `system:serviceaccounts:${ns}` }],
  });
  const [config, port, pod] = [await joinPull(hub, 'pod'), await freePort(), podOn(spare, await tokenOf('agent'))];
  const flags = ['--service-account-dir', pod.folder, '--namespace', ns, '--probe-listen', `127.0.0.1:${port}`];
  const agent = await startAgentWith(['--config', config.file, ...flags], pod.env).printed('is running');
  const probe = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
  await hub.deploy([configMap(ns, 'settings')], { app: ns, to: 'all' });
  expect([await probe('/healthz'), await probe('/readyz')]).toEqual([200, 200]);
  const outside = configMap(uniqueName(), 'outside');
  await hub.client.apply([outside], { app: outside.metadata.namespace, to: 'all' });
  await expect.poll(() => hub.statesOf(outside)).toEqual({ member1: 'Applied', pod: 'Failed' });

  await joinPull(hub, 'pod', { replace: true });
  await expect.poll(() => probe('/readyz')).toBe(503);
  expect(await probe('/healthz')).toBe(200);
  await agent.stop();
});

test('mistakes in the flags and files are named, and join nothing', async () => {
  const folder = scratchFolder({ precious: 'not a config' });
  const { file } = await joinPull(hub, 'unused');
  const joining = (...flags) => errorOf(hub.run(['join', 'mistake', '--mode', 'pull', ...flags]));
  const errors = await Promise.all([
    joining('--out', join(folder, 'precious')),
    joining('--out', join(folder, 'no/such/folder')),
    errorOf(startAgentWith(['--config', file]).ended),
  ]);
  const words = ["something other than an agent's config", 'Cannot write', 'This is not a pod'];
  expect(errors).toEqual(words.map((some) => expect.stringContaining(some)));
  expect(await clusterOf('mistake')).toBeUndefined();
});
