import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { findImports } from './find-imports.ts';
import { objectionTo } from './rules.ts';

const Manifest = z.object({ dependencies: z.record(z.string(), z.string()).default({}) });

/** One line for each forbidden import under the repository's `packages/<name>/src`. */
export function* findViolations(root: string): Generator<string> {
  const rootDependencies = dependenciesOf(root);
  for (const workspace of readdirSync(join(root, 'packages'))) {
    const folder = join(root, 'packages', workspace);
    if (!existsSync(join(folder, 'src'))) continue;
    const dependencies = dependenciesOf(folder);
    for (const file of sourceFiles(folder)) {
      const path = join('packages', workspace, file);
      for (const { line, specifier } of findImports(path, readFileSync(join(root, path), 'utf8'))) {
        if (specifier === undefined) {
          yield `${path}:${line}: a computed import can be neither checked nor bundled`;
          continue;
        }
        const objection = objectionTo(specifier, { workspace, file, dependencies, rootDependencies });
        if (objection) yield `${path}:${line}: '${specifier}': ${objection}`;
      }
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
