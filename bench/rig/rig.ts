import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPrograms, startFleet } from '@flotilla/sandbox';
import { startHub, type Hub } from './hub.ts';
import { Member } from './member.ts';

export interface Rig {
  hub: Hub;
  members: Member[];
  stop(): Promise<void>;
}

/** Real API servers, joined to a `flotilla hub` process with its own Redis. None of it outlives this process. */
export async function startRig(names: string[]): Promise<Rig> {
  await findPrograms(['redis-server', 'etcd', 'kube-apiserver'], {
    onInstall: (packages) => console.error(`Installing ${packages.join(', ')} from conda-forge...`),
  });
  const directory = await mkdtemp(join(tmpdir(), 'flotilla-bench-'));
  process.on('exit', () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  process.on('SIGINT', () => process.exit(130));

  const fleet = await startFleet({ names, directory });
  const hub = await startHub(directory, fleet.clusters);
  return {
    hub,
    members: fleet.clusters.map((cluster) => new Member(cluster)),
    async stop() {
      await hub.stop();
      await fleet.stop();
    },
  };
}
