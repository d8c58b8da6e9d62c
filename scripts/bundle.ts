/** Turns the built workspaces into dist/, the one package that users install. Run from the root, by turbo. */
import { chmod, cp, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { build } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { bundleCommand, common } from './bundle-command.ts';

async function bundleExecutable(): Promise<void> {
  await bundleCommand('dist');
  await chmod(manifest.bin.flotilla, 0o755);
}

/** Bundled apart from the command, so that it shares no chunk that needs Node. */
async function bundleClient(): Promise<void> {
  const entryPoints = { client: 'packages/client/src/index.ts' };
  await build({
    ...common,
    platform: 'neutral',
    entryPoints,
    outExtension: { '.js': '.mjs' },
    external: Object.keys(manifest.dependencies),
  });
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
await Promise.all([
  bundleExecutable(),
  bundleClient(),
  cp('packages/dashboard/dist', 'dist/ui', { recursive: true }),
  copyDeclarations('client'),
  copyDeclarations('core'),
]);
// dist/ itself is CommonJS, for the executable's sake.
await writeFile('dist/types/package.json', '{ "type": "module" }\n');
