/** Turns the built workspaces into dist/, the one package that users install. Run from the root, by turbo. */
import { chmod, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };

const common: BuildOptions = {
  bundle: true,
  splitting: true,
  format: 'esm',
  target: 'es2023',
  outdir: 'dist',
  conditions: ['flotilla-source'],
  external: Object.keys(manifest.dependencies),
};

/** Every command loads these, and one file loads several times faster than their hundreds. */
const inlined = ['zod', 'js-yaml', '@exodus/bytes'];

async function bundleCommand(): Promise<void> {
  const external = common.external?.filter((name) => !inlined.includes(name));
  const entryPoints = {
    flotilla: 'packages/cli/src/main.ts',
    'expression-worker': 'packages/agent/src/expressions/worker.ts',
  };
  await build({ ...common, external, platform: 'node', entryPoints });
  // esbuild's `banner` would put the line in every chunk.
  const code = await readFile(manifest.bin.flotilla, 'utf8');
  if (!code.startsWith('#!')) await writeFile(manifest.bin.flotilla, `#!/usr/bin/env node\n${code}`);
  await chmod(manifest.bin.flotilla, 0o755);
}

/** Bundled apart from the command, so that it shares no chunk that needs Node. */
async function bundleClient(): Promise<void> {
  await build({ ...common, platform: 'neutral', entryPoints: { client: 'packages/client/src/index.ts' } });
}

/** Copies a workspace's declarations. An installed package has no `@flotilla/core`, so they refer to its copy. */
async function copyDeclarations(workspace: string): Promise<void> {
  const built = join('packages', workspace, 'dist');
  for (const file of await readdir(built, { recursive: true })) {
    if (!file.endsWith('.d.ts')) continue;
    const copy = join('dist/types', workspace, file);
    const core = relative(dirname(copy), 'dist/types/core/index.js');
    const declarations = await readFile(join(built, file), 'utf8');
    await mkdir(dirname(copy), { recursive: true });
    await writeFile(copy, declarations.replaceAll(/(['"])@flotilla\/core\1/g, `'${core}'`));
  }
}

await rm('dist', { recursive: true, force: true });
await Promise.all([bundleCommand(), bundleClient(), copyDeclarations('client'), copyDeclarations('core')]);
