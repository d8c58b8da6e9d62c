import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';
import { bundleCommand } from '../../scripts/bundle-command.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const standIn = join(root, 'chaos/rig/unfenced.ts');
/** Inside the clone, where its imports resolve, and apart from what users install. */
const outdir = join(root, 'node_modules/.cache/flotilla-without-fence');

/** Builds the command with `unfenced.ts` in place of the agent's fence, and gives its path. */
export async function bundleWithoutFence(): Promise<string> {
  let substitutions = 0;
  const substitute: Plugin = {
    name: 'without-fence',
    setup: (bundler) =>
      bundler.onResolve({ filter: /\/fence\.ts$/ }, ({ importer }) => {
        if (!importer.startsWith(join(root, 'packages/agent'))) return undefined;
        substitutions++;
        return { path: standIn };
      }),
  };
  await rm(outdir, { recursive: true, force: true });
  // The command finds its other files beside itself.
  await cp(join(root, 'dist'), outdir, { recursive: true });
  await bundleCommand(outdir, [substitute]);
  if (substitutions === 0) throw new Error('The agent imports no fence.ts, so the fence was not removed');
  return join(outdir, 'flotilla.js');
}
