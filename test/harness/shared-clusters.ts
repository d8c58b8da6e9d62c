import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPrograms, startFleet } from '@flotilla/sandbox';

/** Starts the three API servers that all end-to-end tests share, and the folder for all that they write. */
export default async function setup(project) {
  await findPrograms(['redis-server', 'etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl']);
  const directory = await mkdtemp(join(tmpdir(), 'flotilla-test-'));
  const fleet = await startFleet({ names: ['member1', 'member2', 'member3'], directory });
  project.provide('directory', directory);
  project.provide(
    'clusters',
    fleet.clusters.map(({ name, server, certificateAuthority, token, kubeconfig }) => ({
      name,
      server,
      certificateAuthority,
      token,
      kubeconfig,
    })),
  );
  return async () => {
    await fleet.stop();
    await rm(directory, { recursive: true, force: true });
  };
}
