import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { z } from 'zod';
import { findCycles, type FileImport } from './cycles.ts';
import { findImports } from './find-imports.ts';
import { isTestFile, objectionTo } from './rules.ts';

const Manifest = z.object({ dependencies: z.record(z.string(), z.string()).default({}) });

/** One message for each forbidden import, and each cycle of folders, under the repository's `packages/<name>/src`. */
export function* findViolations(root: string): Generator<string> {
  const rootDependencies = dependenciesOf(root);
  for (const workspace of readdirSync(join(root, 'packages'))) {
    const folder = join(root, 'packages', workspace);
    if (!existsSync(join(folder, 'src'))) continue;
    const dependencies = dependenciesOf(folder);
    const ownImports: FileImport[] = [];
    for (const file of sourceFiles(folder)) {
      const path = join('packages', workspace, file);
      for (const { line, specifier } of findImports(path, readFileSync(join(root, path), 'utf8'))) {
        if (specifier === undefined) {
          yield `${path}:${line}: a computed import can be neither checked nor bundled`;
          continue;
        }
        const objection = objectionTo(specifier, { workspace, file, dependencies, rootDependencies });
        if (objection) yield `${path}:${line}: '${specifier}': ${objection}`;
        else if (specifier.startsWith('.') && !isTestFile(file))
          ownImports.push({ from: relative('src', file), to: relative('src', join(dirname(file), specifier)) });
      }
    }
    for (const cycle of findCycles(ownImports)) {
      const steps = cycle.map(({ from, to }) => `${from} imports ${to}`);
      yield `packages/${workspace}/src: folders must be layers, but ${steps.join(', and ')}`;
    }
  }
}

function dependenciesOf(folder: string): string[] {
  return Object.keys(Manifest.parse(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))).dependencies);
}

function sourceFiles(folder: string): string[] {
  const files = readdirSync(join(folder, 'src'), { recursive: true, encoding: 'utf8' });
  return files.filter((file) => /\.[cm]?[jt]sx?$/.test(file)).map((file) => join('src', file));
}
