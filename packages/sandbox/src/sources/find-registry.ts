import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { installOnce } from '../programs/cache.ts';
import { unpackDebianPackages } from '../programs/debian.ts';
import { findOnPath } from '../programs/find-on-path.ts';

/** The CNCF's registry server, from PATH or else from Debian, since conda-forge lacks it. */
export async function findRegistry(): Promise<string> {
  const name = 'docker-registry';
  return (
    findOnPath(name) ??
    installOnce(`${name}-debian`, name, async (prefix, log) => {
      await unpackDebianPackages([name], prefix, log);
      await symlink(join(prefix, 'usr/bin', name), join(prefix, 'bin', name));
    })
  );
}
