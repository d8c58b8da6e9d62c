import type { Command } from 'commander';
import { group, lazily } from './declare.ts';

const load = () => import('../commands/rotate.ts');

export function declareRotation(program: Command): void {
  const command = group(program, 'rotate', "replace the hub's key or members' tokens", 'rotate credentials --all');

  command('key', 'encrypt the store with a new key, while the hub runs', 'rotate key').action(
    lazily(async () => ({ run: (await load()).key })),
  );

  command('credentials [clusters...]', 'give members new tokens, and revoke the old', 'rotate credentials eu-1')
    .option('--all', 'every cluster')
    .action(lazily(async () => ({ run: (await load()).credentials })));
}
