import { writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { plainCore } from './bundle-plain-core.ts';

/** The most used commands and their modules, which go into the main script. Each one slows every start a little. */
const inlined = /\/(get|get-members|apply|status|delete|failure|print)\.ts$/;

/** Keeps every other dynamic import out of the main script, and records it in `later` as an entry point. */
function leaveForLater(later: Record<string, string>): Plugin {
  return {
    name: 'leave-for-later',
    setup: (bundler) =>
      bundler.onResolve({ filter: /^[.@]/ }, ({ kind, path, resolveDir }) => {
        if (kind !== 'dynamic-import' || inlined.test(path)) return undefined;
        const module = path.startsWith('.') ? join(resolveDir, path) : path;
        const name = `${basename(dirname(module)).replace('@', '')}-${basename(module, '.ts')}`;
        later[name] = module;
        return { path: `./${name}.mjs`, external: true };
      }),
  };
}

/**
 * V8's code cache for the script, with every function compiled. By default a function is compiled at its first call.
 */
function cacheOf(code: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = new Script(code);
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

/** Writes the executable, and the script and cache that it runs. Returns the entry points that the script imports. */
export async function bundleMain(outdir: string, options: BuildOptions): Promise<Record<string, string>> {
  const later: Record<string, string> = {};
  const commonJs = { ...options, format: 'cjs', splitting: false, outdir } satisfies BuildOptions;
  const { outputFiles, metafile } = await build({
    ...commonJs,
    entryPoints: ['packages/cli/src/main.ts'],
    plugins: [leaveForLater(later), plainCore],
    write: false,
    metafile: true,
  });
  if (Object.keys(metafile.inputs).some((input) => input.includes('/zod/')))
    throw new Error(`A module that matches ${inlined} takes a schema from core. Load that part with import().`);

  // A script that runs from a cache has no `import()` of its own.
  const body = outputFiles[0]?.text.replaceAll('import("./', 'importLater("./');
  const code = `(function (require, importLater) {${body}\n})`;
  const file = join(outdir, 'main.js');
  const entryPoints = { flotilla: 'scripts/launch.cts' };
  await build({ ...commonJs, entryPoints, banner: { js: '#!/usr/bin/env node' } });
  await writeFile(join(outdir, 'package.json'), '{ "type": "commonjs" }\n');
  await writeFile(file, code);
  await writeFile(`${file}.${process.version}-${process.platform}-${process.arch}.cache`, cacheOf(code));
  return later;
}
