import { execFile } from 'node:child_process';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findInstaller, findOnPath, installFromConda } from '@flotilla/sandbox';
import type { Combination } from './combinations.ts';

/** A program in the version that a combination asks for. */
export interface Pin {
  /** The name that the tests look for on PATH. */
  program: string;
  condaPackage: string;
  version: string;
  /** Its name in the package, if that differs. */
  file?: string;
  /** The arguments that make the program print its version. */
  versionArgs: string[];
  versionPrefix: string;
}

export function pinsOf({ kubernetes, helm, store, node }: Combination): Pin[] {
  const server = {
    condaPackage: 'kubernetes-server',
    version: kubernetes,
    versionArgs: ['--version'],
    versionPrefix: 'Kubernetes v',
  };
  const storeServer = `${store.name.toLowerCase()}-server`;
  return [
    { program: 'kube-apiserver', ...server },
    { program: 'kube-controller-manager', ...server },
    {
      program: 'kubectl',
      condaPackage: 'kubernetes-client',
      version: kubernetes,
      versionArgs: ['version', '--client'],
      versionPrefix: 'Client Version: v',
    },
    {
      program: 'helm',
      condaPackage: 'kubernetes-helm',
      version: helm,
      versionArgs: ['version', '--short'],
      versionPrefix: 'v',
    },
    {
      program: 'redis-server',
      condaPackage: storeServer,
      file: storeServer,
      version: store.version,
      versionArgs: ['--version'],
      versionPrefix: `${store.name} server v=`,
    },
    { program: 'node', condaPackage: 'nodejs', version: node, versionArgs: ['--version'], versionPrefix: 'v' },
  ];
}

/** Installs the program into the cache, whatever PATH has, and links to it from `folder`. */
export async function linkPinned(
  { program, condaPackage, version, file = program }: Pin,
  folder: string,
): Promise<void> {
  const installer = findInstaller();
  if (!installer) throw new Error('The programs come from conda-forge. Install micromamba, mamba or conda.');
  await symlink(await installFromConda(`${condaPackage}=${version}`, file, installer), join(folder, program));
}

/** The full version of the program that PATH leads to. Throws if that is not the pinned one. */
export async function versionOnPath({ program, version, versionArgs, versionPrefix }: Pin): Promise<string> {
  const path = findOnPath(program);
  if (!path) throw new Error(`${program} is not on PATH`);
  const { stdout } = await promisify(execFile)(path, versionArgs);
  if (!stdout.startsWith(`${versionPrefix}${version}.`))
    throw new Error(`${path} should print "${versionPrefix}${version}", and printed "${stdout.trim()}"`);
  return stdout.slice(versionPrefix.length).replace(/[^\d.][^]*/, '');
}
