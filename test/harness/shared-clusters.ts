import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPrograms, startFleet } from '@flotilla/sandbox';
import { reportNoBrowser } from './no-browser.ts';

/** A run of one file needs one worker's clusters. In watch mode, a later run may have more files. */
function workerCount({ config, vitest }) {
  return vitest.config.watch ? config.maxWorkers : Math.min(config.maxWorkers, vitest.state.getPaths().length);
}

/**
 * Starts the API servers that end-to-end tests share, and the folder for all that they write. Each worker has three of
 * its own, since tests count requests by a server's own metrics.
 */
export default async function setup(project) {
  await findPrograms(['redis-server', 'etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl']);
  const directory = await mkdtemp(join(tmpdir(), 'flotilla-test-'));
  const workers = Array.from({ length: workerCount(project) }, (_, index) => index + 1);
  const fleet = await startFleet({
    names: workers.flatMap((worker) => [1, 2, 3].map((member) => `w${worker}-member${member}`)),
    directory,
  });
  project.provide('directory', directory);
  project.provide(
    'clusters',
    fleet.clusters.map(({ name, server, certificateAuthority, token, kubeconfig, files }) => ({
      name,
      server,
      certificateAuthority,
      token,
      kubeconfig,
      files,
    })),
  );
  return async () => {
    await fleet.stop();
    reportNoBrowser(directory);
    await rm(directory, { recursive: true, force: true });
  };
}
