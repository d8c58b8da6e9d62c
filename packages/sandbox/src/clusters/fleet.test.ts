import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { respondsOk } from '../processes/responds-ok.ts';
import { processesUsing, scratchFolder } from '../processes/scratch.fixture.ts';
import { findPrograms } from '../programs/find-programs.ts';
import type { LocalCluster } from './cluster.ts';
import { startFleet } from './fleet.ts';

beforeAll(() => findPrograms(['etcd', 'kube-apiserver', 'kubectl']));

async function kubectl({ kubeconfig }: LocalCluster, command: string): Promise<string> {
  const programs = await findPrograms(['kubectl']);
  const args = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${dirname(kubeconfig)}/cache`, ...command.split(' ')];
  return (await promisify(execFile)(programs.kubectl, args)).stdout.trim();
}

function serves(cluster: LocalCluster, path: string, token = cluster.token): Promise<boolean> {
  const headers = { authorization: `Bearer ${token}` };
  return respondsOk(cluster.server + path, { ca: cluster.certificateAuthority, headers });
}

test('clusters are separate, can hang, crash and run controllers, and leave nothing running', async () => {
  const directory = scratchFolder();
  const fleet = await startFleet({ names: ['east', 'west'], directory });
  onTestFinished(() => fleet.stop());
  const [east, west] = fleet.clusters;
  if (!east || !west) return expect.unreachable();

  const robot = '/api/v1/namespaces/default/serviceaccounts/robot';
  await kubectl(east, 'create serviceaccount robot');
  expect(await serves(west, robot)).toBe(false);

  const token = await kubectl(east, 'create token robot');
  expect(await serves(east, '/api', token)).toBe(true);
  expect(await serves(east, robot, token), 'RBAC is on').toBe(false);
  expect(await serves(west, '/api', token)).toBe(false);

  east.freeze();
  expect(await serves(east, robot)).toBe(false);
  east.thaw();
  expect(await serves(east, robot)).toBe(true);

  await east.stop();
  expect(await serves(east, robot)).toBe(false);
  await east.start();
  expect(await serves(east, robot)).toBe(true);

  await west.startControllers(['serviceaccount']);
  const defaultAccount = '/api/v1/namespaces/default/serviceaccounts/default';
  await expect.poll(() => serves(west, defaultAccount), { timeout: 20_000 }).toBe(true);

  east.freeze();
  await fleet.stop();
  await expect.poll(() => processesUsing(directory)).toEqual([]);
}, 180_000);

test('a failed start shows the log and leaves nothing running', async () => {
  const directory = scratchFolder();
  await expect(startFleet({ names: ['east', 'west'], directory, flags: ['--bogus'] })).rejects.toThrow(
    /kube-apiserver of (east|west) failed[^]*unknown flag: --bogus/,
  );
  await expect.poll(() => processesUsing(directory)).toEqual([]);
});

test('an aborted start leaves nothing running', async () => {
  const directory = scratchFolder();
  const stop = new AbortController();
  const starting = startFleet({ names: ['east'], directory, signal: stop.signal });
  await expect.poll(() => processesUsing(directory).join(), { timeout: 20_000 }).toContain('kube-apiserver');
  stop.abort();
  await expect(starting).rejects.toThrow('was interrupted');
  await expect.poll(() => processesUsing(directory)).toEqual([]);
});

test.each([[['east', 'east']], [['../east']]])('refuses the names %j', async (names) => {
  await expect(startFleet({ names, directory: scratchFolder() })).rejects.toMatchObject({ code: 'Invalid' });
});
