import { findPrograms } from '@flotilla/sandbox';
import { printStderr } from '../output/print.ts';

export function announceInstall(packages: string[]): void {
  printStderr(`Installing ${packages.join(', ')} from conda-forge. This is needed once.`);
}

export async function findRedis(): Promise<string> {
  return (await findPrograms(['redis-server'], { onInstall: announceInstall }))['redis-server'];
}
