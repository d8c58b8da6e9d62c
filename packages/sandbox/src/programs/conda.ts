import { Child } from '../processes/child.ts';
import { installOnce } from './cache.ts';
import { findOnPath } from './find-on-path.ts';

export function findInstaller(): string | undefined {
  return findOnPath('micromamba') ?? findOnPath('mamba') ?? findOnPath('conda');
}

/** Installs a conda-forge package into its own environment in the cache, and returns the program's path. */
export function installFromConda(
  spec: string,
  program: string,
  installer: string,
  signal?: AbortSignal,
): Promise<string> {
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const install = (prefix: string, log: string) =>
    new Child({
      title: `Installing ${spec} from conda-forge`,
      command: [installer, 'create', '--yes', '--quiet', '--prefix', prefix, ...channel, spec],
      log,
    }).waitForSuccess(signal);
  return installOnce(spec, program, install, signal);
}
