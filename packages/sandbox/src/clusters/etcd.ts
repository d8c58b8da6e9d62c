import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { respondsOk } from '../processes/responds-ok.ts';
import { Child } from '../processes/child.ts';
import { freePort, loopback } from '../processes/free-port.ts';

/** Starts an empty etcd, whose data lasts until it is stopped. */
export async function startEtcd(program: string, directory: string, signal?: AbortSignal) {
  const url = `http://${loopback}:${await freePort()}`;
  const peerUrl = `http://${loopback}:${await freePort()}`;
  const data = await mkdtemp(join(directory, 'etcd-'));
  const child = new Child({
    title: 'etcd',
    command: [
      program,
      `--data-dir=${data}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      // Even a single etcd member waits for an election before it serves.
      '--heartbeat-interval=20',
      '--election-timeout=100',
    ],
    log: join(directory, 'etcd.log'),
    // Set as a variable, because an etcd that does not know the flag would refuse to start.
    env: { ETCD_UNSAFE_NO_FSYNC: 'true' },
  });
  await child.waitUntilReady(() => respondsOk(`${url}/health`), signal);
  return {
    url,
    async stop() {
      await child.stop();
      await rm(data, { recursive: true, force: true });
    },
  };
}
