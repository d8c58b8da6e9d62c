import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { JoiningCluster } from '@flotilla/agent';
import { hubKinds } from '@flotilla/core';
import { freePort } from '@flotilla/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import {
  clustersForTest,
  configMap,
  hubForFile,
  hubForTest,
  members,
  scratchFolder,
  textsUnder,
  uniqueName,
} from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';

const [member, other] = members;
const hub = await hubForFile();
const clusters = '/apis/cluster.karmada.io/v1alpha1/clusters';
const day = 24 * 3600_000;

/** Which of the objects that a join makes are on the cluster. */
async function accountOn(cluster) {
  const paths = {
    account: '/api/v1/namespaces/kube-system/serviceaccounts',
    binding: '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings',
  };
  const found = [];
  for (const [part, path] of Object.entries(paths))
    if (await cluster.get(`${path}/flotilla-${hub.name}`)) found.push(part);
  const secrets = await cluster.list(`/api/v1/secrets?labelSelector=flotilla.dev/token-of=${hub.name}`);
  return secrets.length > 0 ? [...found, 'secret'] : found;
}

function runJoin(name, kubeconfig, ...flags) {
  onTestFinished(async () => {
    if (await hub.api.get(`${clusters}/${name}`)) await hub.client.unjoin(name);
  });
  return hub.run(['join', name, '--cluster-kubeconfig', kubeconfig, ...flags]);
}

/** A kubeconfig for `member` in a folder with these files. */
function kubeconfigWith({ user = { token: member.token }, cluster, files, ...rest }) {
  const reach = { server: member.server, 'certificate-authority-data': btoa(member.certificateAuthority) };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'main',
    clusters: [{ name: 'c', cluster: { ...reach, ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'main', context: { cluster: 'c', user: 'u' } }],
    ...rest,
  };
  return join(scratchFolder({ config: JSON.stringify(config), ...files }), 'config');
}

async function deployed(cluster = member) {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  await hub.deploy([object], { app: ns, to: 'all' });
  onTestFinished(() => hub.client.delete({ app: ns }).then(() => {}));
  expect(await cluster.get(object)).toMatchObject(object);
  return object;
}

const readyOf = async (name, of = hub) => (await of.api.get(`${clusters}/${name}`)).status.conditions[0];

test('join says what it granted, records what it was told, and keeps no token in the clear', async () => {
  const flags = '--label env=prod --annotation note=a=b --provider p --region r --zone z1 --zone z2'.split(' ');
  const printed = await outputOf(runJoin('eu', member.kubeconfig, ...flags));
  expect(printed).toMatch(new RegExp(`^Joined eu: Kubernetes v1\\.\\S+ at ${member.server}\n`));
  expect(printed).toContain(`ServiceAccount/kube-system/flotilla-${hub.name} the role cluster-admin`);
  expect(await accountOn(member)).toEqual(['account', 'binding', 'secret']);

  await deployed();
  const cluster = await hub.api.get(`${clusters}/eu`);
  expect(cluster).toMatchObject({
    metadata: { labels: { env: 'prod' }, annotations: { note: 'a=b' } },
    spec: { provider: 'p', region: 'r', zones: ['z1', 'z2'] },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
  const written = textsUnder(hub.dataDir);
  const everything = [...written, printed, hub.process.stderr, JSON.stringify(cluster)].join();
  expect(everything).toContain('members:eu');
  expect(everything).not.toContain(member.token);
  expect(everything).not.toMatch(/eyJhbGciOi/);
});

test('without a token controller, the token lasts for over a month', async () => {
  const joined = JSON.parse(await outputOf(runJoin('eu', member.kubeconfig, '-o', 'json')));
  expect(joined).toMatchObject({ name: 'eu', server: member.server, role: 'cluster-admin' });
  expect(Date.parse(joined.tokenExpires) - Date.now()).toBeGreaterThan(35 * day);
});

test('an exec plugin runs once, in the command, and the hub works without it', async () => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: member.token } });
  const config = kubeconfigWith({
    user: { exec: { apiVersion, command: './plugin', args: ['arg'], env: [{ name: 'WORD', value: 'env' }] } },
    files: { plugin: `#!/bin/sh\necho "$1 $WORD $FLOTILLA_KUBECONFIG" >> "$0.log"\necho '${credential}'\n` },
  });
  const plugin = join(config, '../plugin');
  chmodSync(plugin, 0o755);
  await outputOf(runJoin('eu', config));
  expect(readFileSync(`${plugin}.log`, 'utf8')).toBe(`arg env ${hub.kubeconfig}\n`);

  rmSync(plugin);
  await hub.restart();
  await deployed();
});

test('files that a kubeconfig names are read beside it, and are not needed afterwards', async () => {
  const config = kubeconfigWith({
    user: { tokenFile: 'token' },
    cluster: { 'certificate-authority-data': undefined, 'certificate-authority': 'pki/ca.crt' },
    files: { token: `${member.token}\n`, 'pki/ca.crt': member.certificateAuthority },
    'current-context': 'elsewhere',
  });
  await outputOf(runJoin('eu', config, '--cluster-context', 'main'));
  rmSync(join(config, '..'), { recursive: true });
  await deployed();
});

const failingPlugin = { exec: { command: 'sh', args: ['-c', 'echo log in first >&2; exit 1'] } };
const missingPlugin = { exec: { command: 'no-such-plugin', installHint: 'Get it from your cloud' } };

test.each([
  ['an unknown context', { 'current-context': 'x' }, /no complete context named x.*it has: main/],
  ['a token that the cluster refuses', { user: { token: 'wrong' } }, /refused the kubeconfig's user/],
  ['a plugin that fails', { user: failingPlugin }, /credentials of u .*log in first/],
  ['a missing plugin', { user: missingPlugin }, /no-such-plugin.*Get it from your cloud/s],
  ['a missing CA file', { cluster: { 'certificate-authority': 'gone.crt' } }, /gone\.crt/],
  ["another cluster's CA", { cluster: { server: other.server } }, /certificate.*Check that kubectl works/],
  ['a closed port', { cluster: { server: `https://127.0.0.1:${await freePort()}` } }, /Cannot reach .*REFUSED/],
  ['plain HTTP', { cluster: { server: 'http://127.0.0.1:1' } }, /must be an https:\/\/ URL/],
  ['a server that is no URL', { cluster: { server: 'https://' } }, /must be an https:\/\/ URL/],
])('a kubeconfig with %s is refused', async (_, config, message) => {
  await expect(hub.join({ name: 'eu', kubeconfig: kubeconfigWith(config) })).rejects.toThrow(message);
});

test('a join that the hub would refuse leaves nothing on the cluster', async () => {
  expect(await errorOf(runJoin('eu', member.kubeconfig, '--label', 'env=a b'))).toContain('labels.env: must be');
  expect(await accountOn(member)).toEqual([]);
  expect(await hub.api.list(clusters)).toEqual([]);
});

test("the hub's own kubeconfig is not taken for a cluster's", async () => {
  expect(await errorOf(runJoin('eu', hub.kubeconfig))).toMatch(/is not a Kubernetes cluster.*--cluster-kubeconfig/);
});

test('a cluster has one name and a name one cluster, and joining again keeps the Works (K 1351, K 6229)', async () => {
  await outputOf(runJoin('eu', member.kubeconfig, '--label', 'a=1'));
  const object = await deployed();
  const id = await hub.workIdOf(object, 'eu');

  expect(await errorOf(runJoin('twin', member.kubeconfig))).toContain('already joined as eu. To call it twin');
  expect(await errorOf(runJoin('eu', other.kubeconfig))).toContain('Another cluster has already joined as eu');
  expect(await accountOn(other)).toEqual([]);

  await outputOf(runJoin('eu', member.kubeconfig, '--label', 'b=2'));
  expect((await hub.api.list(clusters)).map(({ metadata }) => metadata.labels)).toEqual([{ a: '1', b: '2' }]);
  expect(await hub.workIdOf(object, 'eu')).toBe(id);
});

test('a join that was cut short before the hub heard of it can be repeated (K 1351, K 6229)', async () => {
  const candidate = await JoiningCluster.open(member.kubeconfig, undefined);
  await candidate.grantAccess(await hub.client.checkJoin({ name: 'eu', clusterUid: candidate.clusterUid }), false);
  await candidate.close();
  expect(await accountOn(member)).toEqual(['account', 'binding', 'secret']);

  await outputOf(runJoin('eu', member.kubeconfig));
  expect(await member.get(await deployed())).toBeDefined();
});

test('a hub of the same name needs --take-over, which locks the first out and keeps the objects', async () => {
  const first = await hubForTest({ name: hub.name, members: [member] });
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  await first.deploy([object], { app: ns, to: 'all' });
  const { uid } = (await member.get(object)).metadata;

  expect(await errorOf(runJoin('eu', member.kubeconfig))).toMatch(/Another hub named .* --take-over/);
  await outputOf(runJoin('eu', member.kubeconfig, '--take-over'));
  // The member remembers the old token for some seconds, in which the first hub would still repair its object.
  await expect
    .poll(() => readyOf('member1', first), { timeout: 60_000 })
    .toMatchObject({ status: 'False', reason: 'Unauthorized' });
  await hub.deploy([configMap(ns, 'settings', { key: 'new' })], { app: ns, to: 'all' });
  expect(await member.get(object)).toMatchObject({ metadata: { uid }, data: { key: 'new' } });
  await hub.remove([object]);
});

test.each(['exec', 'tokenFile', 'certificateAuthorityFile', 'kubeconfig'])(
  'the hub refuses access by %s',
  async (field) => {
    const access = { server: member.server, token: 'token', [field]: 'anything' };
    await expect(hub.client.join({ name: 'eu', clusterUid: 'uid', access })).rejects.toThrow(
      `access.${field}: unknown field`,
    );
  },
);

test('unjoin removes the account and leaves the objects, a new join takes them up, and --purge removes them (K 4326, K 1847)', async () => {
  await outputOf(runJoin('eu', member.kubeconfig));
  const object = await deployed();
  const { uid } = (await member.get(object)).metadata;

  expect(await outputOf(hub.run(['unjoin', 'eu']))).toBe('Unjoined eu. Left 1 object running there.\n');
  expect(await accountOn(member)).toEqual([]);
  expect(await hub.api.list('/apis/work.karmada.io/v1alpha1/works')).toEqual([]);
  expect(await errorOf(hub.run(['unjoin', 'eu']))).toContain('no cluster named eu');

  await outputOf(runJoin('eu', member.kubeconfig));
  await expect.poll(() => hub.statesOf(object)).toEqual({ eu: 'Applied' });
  expect((await member.get(object)).metadata.uid).toBe(uid);

  const purged = JSON.parse(await outputOf(hub.run(['unjoin', 'eu', '--purge', '-o', 'json'])));
  expect(purged).toEqual({ name: 'eu', removed: 1, kept: 0, stillMarked: 0, left: [] });
  expect(await member.get(object)).toBeUndefined();
  expect(await accountOn(member)).toEqual([]);
  expect(await hub.api.get(object)).toMatchObject(object);
});

test('a cluster that caps token life joins only if a token controller runs', async () => {
  const [capped] = await clustersForTest(['capped'], ['--service-account-max-token-expiration=24h']);
  expect(await errorOf(runJoin('capped', capped.kubeconfig))).toContain('--service-account-max-token-expiration');
  expect(await accountOn(capped)).toEqual([]);

  await capped.local.startControllers(['serviceaccount-token']);
  const joined = JSON.parse(await outputOf(runJoin('capped', capped.kubeconfig, '-o', 'json')));
  expect(joined).not.toHaveProperty('tokenExpires');
  expect(await accountOn(capped)).toEqual(['account', 'binding', 'secret']);
  await deployed(capped);
  await hub.client.unjoin('capped');
  expect(await accountOn(capped)).toEqual([]);
});

test('a cluster that is down is not Ready, its Works read Unknown to watchers too, and its purge ends with what is left (K 4326, K 1847)', async () => {
  const [frail] = await clustersForTest(['frail']);
  await outputOf(runJoin('frail', frail.kubeconfig));
  const object = await deployed(frail);
  const { namespace } = object.metadata;
  const applied = await hub.workOf(object, 'frail');

  await frail.local.stop();
  await expect.poll(() => readyOf('frail')).toMatchObject({ status: 'False', reason: 'ClusterNotReachable' });
  expect((await hub.workOf(object, 'frail')).status.conditions).toMatchObject([{ status: 'Unknown' }]);
  const { resourceVersion } = applied.metadata;
  for await (const event of hub.client.watch(hubKinds.work, { resourceVersion }))
    if (event.object.status.state === 'Unknown') break;
  for await (const event of hub.client.watch(hubKinds.resourceBinding, { namespace, resourceVersion }))
    if (event.object.status.aggregatedStatus[0].appliedMessage?.includes('Cannot reach')) break;
  expect(await outputOf(hub.run(['status']))).toMatch(/0 of 1 cluster ready\n.*frail.*Cannot reach.*Unknown: frail/s);
  const rerun = (...flags) => hub.runApply([object], '--app', namespace, '--wait', ...flags);
  expect(await errorOf(rerun('--timeout', '100ms'))).toMatch(/Timed out.*settings on frail: Unknown/s);
  expect(await rerun('--max-unreachable', '1')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Did not wait for frail'),
  });

  await frail.local.start();
  await expect.poll(() => hub.statesOf(object)).toEqual({ frail: 'Applied' });
  expect(await readyOf('frail')).toMatchObject({ status: 'True' });

  await frail.local.stop();
  const printed = await outputOf(hub.run(['unjoin', 'frail', '--purge', '--timeout', '1s']));
  expect(printed).toContain('Removed 0 objects');
  for (const left of [`ConfigMap/${namespace}/settings`, 'ServiceAccount/kube-system/', 'ClusterRoleBinding/'])
    expect(printed).toContain(`\n  ${left}`);
  expect(await hub.api.list(clusters)).toEqual([]);
});
