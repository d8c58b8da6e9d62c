import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { JoiningCluster } from '@flotilla/agent';
import { hubKinds } from '@flotilla/core';
import { afterEach, expect, test } from 'vitest';
import { credentialsFrom } from '../packages/agent/src/kubeconfig/kubeconfig.ts';
import { MemberConnection } from '../packages/agent/src/member/connection.ts';
import { hubForFile, members, scratchFolder, startFlotilla, uniqueName } from './harness/index.ts';
import { errorOf, kubectl, outputOf, startOnTerminal } from './harness/programs.ts';
import { forwardProxyTo, joinPull, startPullAgent } from './harness/pulling.ts';
import { certificateChain, tlsFront } from './harness/tls-front.ts';

const [member] = members;
const noProxy = { HTTPS_PROXY: '', https_proxy: '', NO_PROXY: '', no_proxy: '' };
const [hub, chain, another] = await Promise.all([hubForFile({ env: noProxy }), certificateChain(), certificateChain()]);

afterEach(async () => {
  for (const { name } of (await hub.client.status({ objects: [] })).clusters) await hub.client.unjoin(name);
});

const trusting = (server, authority) => ({ server, 'certificate-authority-data': btoa(authority) });
const direct = trusting(member.server, member.certificateAuthority);
const unchecked = ({ server }) => ({ server, 'insecure-skip-tls-verify': true });
const fingerprintOf = ({ leaf }) => new X509Certificate(leaf).fingerprint256;
const readiness = async () => (await hub.client.get(hubKinds.cluster, { name: 'eu' })).status.conditions[0];
const becomesReady = () => expect.poll(readiness).toMatchObject({ status: 'True' });

function reach(cluster, user = { token: member.token }) {
  const config = {
    'current-context': 'c',
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
  };
  return { name: 'eu', kubeconfig: join(scratchFolder({ config: JSON.stringify(config) }), 'config') };
}

const joinArgs = ({ kubeconfig }) => ['join', 'eu', '--cluster-kubeconfig', kubeconfig];

test.each(['intermediate', 'leaf'])('the %s serves as the authority, for a member and for the hub', async (trusted) => {
  const [front, hubFront] = await Promise.all([tlsFront(member, chain), tlsFront(hub.api, chain)]);
  const cluster = reach(trusting(front.server, chain[trusted]));
  await outputOf(kubectl(cluster, ['get', '--raw', '/version']));
  await expect(hub.join(reach(trusting(front.server, another[trusted])))).rejects.toThrow(/certificate/);

  const { kubeconfig } = reach(trusting(hubFront.server, chain[trusted]), { token: hub.api.token });
  await outputOf(hub.run([...joinArgs(cluster), '--kubeconfig', kubeconfig]));
  await becomesReady();
  expect((await hub.client.unjoin('eu')).left).toEqual([]);

  const { file: _file, ...config } = await joinPull(hub, 'eu');
  config.hub = { url: hubFront.server, certificateAuthority: chain[trusted] };
  const agent = startPullAgent({ file: join(scratchFolder({ config: JSON.stringify(config) }), 'config') }, cluster);
  await agent.printed('is running');
  await becomesReady();
  await hub.client.unjoin('eu');
  await agent.stop();
});

test('without verification the certificate is pinned, another gets no byte, and a new join takes that one', async () => {
  const front = await tlsFront(member, chain);
  expect(await outputOf(hub.run(joinArgs(reach(unchecked(front)))))).toContain(`SHA-256 ${fingerprintOf(chain)}`);
  await becomesReady();

  Object.assign(front, { chains: [another], received: 0 }).cut();
  await expect.poll(async () => (await readiness()).message).toMatch(/not the one that was pinned.*flotilla join/);
  expect((await readiness()).message).toContain(fingerprintOf(another));
  expect(front.received).toBe(0);

  // Two API servers behind one address, each with its own certificate.
  front.chains = [another, await certificateChain()];
  await hub.join(reach(unchecked(front)));
  await becomesReady();
  expect((await hub.client.unjoin('eu')).left).toEqual([]);
});

test('a member that was stored unverified is pinned to what it shows next', async () => {
  const front = await tlsFront(member, chain);
  const candidate = await JoiningCluster.open(reach(unchecked(front)).kubeconfig, undefined);
  const check = { name: 'eu', clusterUid: candidate.clusterUid };
  const { access } = await candidate.grantAccess(await hub.client.checkJoin(check), false);
  await candidate.close();
  await hub.client.join({ ...check, access: { ...access, pinnedCertificates: undefined } });
  await expect.poll(() => hub.process.stderr).toContain(`Pinned the certificate with SHA-256 ${fingerprintOf(chain)}`);

  front.chains = [another];
  const messageAfterCut = async () => {
    front.cut();
    return (await readiness()).message;
  };
  await expect.poll(messageAfterCut, { interval: 500 }).toContain('not the one that was pinned');
  await hub.join(reach(direct));
  await becomesReady();
});

const plugin = (script) => ({
  exec: {
    apiVersion: 'client.authentication.k8s.io/v1',
    interactiveMode: 'IfAvailable',
    command: 'sh',
    args: ['-c', `${script}; echo '{"status":{"token":"'$TOKEN'"}}'`],
  },
});

test("a plugin's device code is shown while it waits, and its prompt can be answered on a terminal", async () => {
  const folder = scratchFolder({ token: member.token });
  const waiting = `echo Enter the code WXYZ >&2; until [ -e ${folder}/done ]; do sleep 0.05; done; TOKEN=$(cat ${folder}/token)`;
  const joining = startFlotilla([...joinArgs(reach(direct, plugin(waiting))), '-o', 'json'], {
    env: { FLOTILLA_KUBECONFIG: hub.kubeconfig },
  });
  try {
    await expect.poll(() => joining.stderr).toBe('Enter the code WXYZ\n');
  } finally {
    writeFileSync(join(folder, 'done'), '');
  }
  expect(JSON.parse(await outputOf(joining.ended))).toMatchObject({ name: 'eu' });

  const asking = `echo "$KUBERNETES_EXEC_INFO" >&2; [ -t 2 ] && read FILE; TOKEN=$(cat "$FILE")`;
  const printed = await outputOf(
    startOnTerminal(hub, joinArgs(reach(direct, plugin(asking))), `${folder}/token\n`).ended,
  );
  expect(printed).toMatch(/"interactive":true.*Joined eu/s);
});

test('the join acts as the user, groups, UID and extras that the kubeconfig names, and the hub does not', async () => {
  const user = { token: member.token, as: `${uniqueName()}-é`, 'as-uid': '42' };
  await expect(hub.join(reach(direct, user))).rejects.toThrow(`User "${user.as}" cannot get`);

  Object.assign(user, { 'as-groups': ['staff', 'system:masters'], 'as-user-extra': { 'example.com/why': ['a', 'b'] } });
  const cluster = reach(direct, user);
  const review = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const connection = new MemberConnection(await credentialsFrom(cluster.kubeconfig, undefined));
  const { status } = await connection.send({ method: 'POST', path: review, body: {} });
  await connection.close();
  const byKubectl = JSON.parse(await outputOf(kubectl(cluster, ['auth', 'whoami', '-o', 'json'])));
  expect(status.userInfo).toEqual(byKubectl.status.userInfo);
  expect(status.userInfo).toMatchObject({ uid: '42', extra: user['as-user-extra'] });

  await hub.join(cluster);
  await becomesReady();
});

test("HTTPS_PROXY leads the command to the member and to the hub, and then the hub's agent, but never to loopback", async () => {
  const front = await tlsFront(member, chain);
  const [toMember, toHub] = await Promise.all([forwardProxyTo(new URL(front.server)), forwardProxyTo(hub)]);
  const through = ({ url }) => ({ env: { ...noProxy, HTTPS_PROXY: url } });
  await outputOf(hub.run(joinArgs(reach(direct)), through(toMember)));
  expect(toMember.targets).toEqual([]);

  // These names exist only for the proxies, which lead to loopback whatever they are asked for.
  const printed = await outputOf(
    hub.run(joinArgs(reach(unchecked({ server: 'https://eu.invalid' }))), through(toMember)),
  );
  expect(printed).toContain(`Agents reach it by the proxy ${toMember.url}`);
  const byCommand = toMember.targets.length;
  toMember.cut();
  await expect.poll(() => toMember.targets.length).toBeGreaterThan(byCommand);
  await becomesReady();
  expect(new Set(toMember.targets)).toEqual(new Set(['eu.invalid:443']));

  const far = { ...trusting('https://hub.invalid', hub.api.certificateAuthority), 'tls-server-name': 'localhost' };
  const { kubeconfig } = reach(far, { token: hub.api.token });
  expect(await outputOf(hub.run(['unjoin', 'eu', '--kubeconfig', kubeconfig], through(toHub)))).toMatch(
    /^Unjoined eu.*\n$/,
  );
  expect(new Set(toHub.targets)).toEqual(new Set(['hub.invalid:443']));
});

test('a SOCKS proxy is refused by name', async () => {
  const cluster = reach({ ...direct, 'proxy-url': 'socks5://127.0.0.1:1' });
  expect(await errorOf(hub.run(joinArgs(cluster)))).toMatch(/proxy-url must look like .* SOCKS/);
});
