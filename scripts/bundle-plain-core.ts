import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { build, type BuildOptions, type Metafile, type Plugin } from 'esbuild';
import { parseSync } from 'oxc-parser';

const core = '@flotilla/core';
const folder = 'packages/core/src';
const dryRun = {
  bundle: true,
  format: 'esm',
  packages: 'external',
  write: false,
  metafile: true,
} satisfies BuildOptions;

function needsZod(file: string, inputs: Metafile['inputs']): boolean {
  return file === 'zod' || (inputs[file]?.imports ?? []).some(({ path }) => needsZod(path, inputs));
}

/** The exports of core's index that do not lead to zod, as source text and as names. */
async function plainIndex(): Promise<{ contents: string; names: Set<string> }> {
  const index = join(folder, 'index.ts');
  const { inputs } = (await build({ ...dryRun, entryPoints: [index] })).metafile;
  const statements = [...(await readFile(index, 'utf8')).matchAll(/^export [^;]* from '(.+)';/gm)];
  const contents = statements
    .flatMap(([text, path = '']) => (needsZod(join(folder, path), inputs) ? [] : text))
    .join('\n');
  const { outputs } = (await build({ ...dryRun, stdin: { contents, resolveDir: folder, loader: 'ts' } })).metafile;
  return { contents, names: new Set(Object.values(outputs).flatMap((output) => output.exports)) };
}

async function valuesTakenBy(file: string): Promise<string[]> {
  const { staticImports, staticExports } = parseSync(file, await readFile(file, 'utf8')).module;
  return [
    ...staticImports.flatMap(({ moduleRequest, entries }) => (moduleRequest.value === core ? entries : [])),
    ...staticExports.flatMap(({ entries }) => entries.filter(({ moduleRequest }) => moduleRequest?.value === core)),
  ].flatMap(({ isType, importName }) => (isType ? [] : (importName.name ?? '*')));
}

/**
 * Loading zod and building core's schemas takes as long as starting Node, and most commands validate nothing. A split
 * bundle loads all that an index imports, so a file that uses no schema gets an index of core without them.
 */
export const plainCore: Plugin = {
  name: 'plain-core',
  async setup(bundler) {
    const { contents, names } = await plainIndex();
    bundler.onResolve({ filter: /^@flotilla\/core$/ }, async ({ importer, kind }) => {
      const isPlain = kind === 'import-statement' && (await valuesTakenBy(importer)).every((name) => names.has(name));
      return isPlain ? { path: core, namespace: 'plain' } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'plain' }, () => ({
      contents,
      resolveDir: resolve(folder),
      loader: 'ts',
    }));
  },
};
