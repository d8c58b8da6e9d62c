import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { findCycles } from './imports/cycles.ts';
import { findViolations } from './imports/violations.ts';

/** A repository with one source file, given as `workspace/file`. */
function repositoryWith(path: string, source: string): string {
  const root = mkdtempSync(join(tmpdir(), 'flotilla-imports-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [workspace = '', file = ''] = path.split('/');
  const folder = join(root, 'packages', workspace);
  const shared = { zod: '*', ioredis: '*', bullmq: '*', '@kubernetes/client-node': '*' };
  mkdirSync(join(folder, 'src'), { recursive: true });
  writeFileSync(join(root, 'package.json'), JSON.stringify({ dependencies: { ...shared, pino: '*' } }));
  writeFileSync(
    join(folder, 'package.json'),
    JSON.stringify({ dependencies: { ...shared, uuid: '*', '@flotilla/core': '*', '@flotilla/hub': '*' } }),
  );
  writeFileSync(join(folder, 'src', file), source);
  return root;
}

test('the command fails, naming the file, the line and the rule', () => {
  const cwd = repositoryWith('hub/a.ts', "import 'zod';\nimport { Redis } from 'ioredis';");
  const program = (path: string) => fileURLToPath(new URL(path, import.meta.url));
  const result = spawnSync(program('../node_modules/.bin/tsx'), [program('check-imports.ts')], {
    cwd,
    encoding: 'utf8',
  });
  expect(result.stderr).toContain("packages/hub/src/a.ts:2: 'ioredis': only store may import ioredis\n");
  expect(result.status).toBe(1);
});

test.each([
  ['store/a.ts', "import { a } from '@flotilla/hub'", 'store may import only core'],
  ['store/a.ts', "import type { A } from '@flotilla/hub'", 'store may import only core'],
  ['store/a.ts', "await import('@flotilla/hub')", 'store may import only core'],
  ['store/a.ts', "type A = import('@flotilla/hub').A", 'store may import only core'],
  ['store/a.ts', "export * from '@flotilla/hub'", 'store may import only core'],
  ['store/a.ts', "export type { A } from '@flotilla/hub'", 'store may import only core'],
  ['store/a.ts', "require('@flotilla/hub')", 'store may import only core'],
  ['store/a.ts', "import '@flotilla/sandbox'", 'store may import only core'],
  ['store/a.test.ts', "import '@flotilla/hub'", 'store may import only core'],
  ['core/a.ts', "import '@flotilla/hub'", 'core may import no workspace'],
  ['store/a.ts', "import '../../core/src/index.ts'", 'the path leaves packages/store'],
  ['store/a.ts', 'await import(name)', 'a computed import'],
  ['agent/a.ts', "import 'bullmq/dist/esm/index.js'", 'only store may import bullmq'],
  ['cli/a.ts', "import '@kubernetes/client-node'", 'only agent may import'],
  ['core/a.ts', "import 'node:fs'", 'nothing from Node'],
  ['client/a.ts', "import 'fs/promises'", 'nothing from Node'],
  ['hub/a.ts', "import 'uuid'", 'of the root package.json'],
  ['hub/a.ts', "import 'pino'", "of hub's package.json"],
  ['hub/a.ts', "import '@flotilla/store'", "of hub's package.json"],
  ['hub/a.ts', "import 'vitest'", 'add vitest'],
])('%s may not have: %s', (path, source, objection) => {
  expect([...findViolations(repositoryWith(path, source))]).toEqual([expect.stringContaining(objection)]);
});

test.each([
  ['store/a.ts', "import '@flotilla/core'; import 'ioredis'; import 'zod/mini'; import 'node:fs'"],
  ['core/a.ts', "import './b.ts'; import '../package.json'; // import 'node:fs'"],
  ['core/a.test.ts', "import 'vitest'; import 'node:fs'; import '@flotilla/sandbox'"],
  ['client/a.fixture.ts', "import 'node:https'"],
])('%s may have: %s', (path, source) => {
  expect([...findViolations(repositoryWith(path, source))]).toEqual([]);
});

test('two folders that import each other are refused, with an import for each way', () => {
  const root = repositoryWith('hub/index.ts', "import './a/one.ts'");
  for (const [folder, source] of [
    ['a', "import '../b/one.ts'"],
    ['b', "import type { A } from '../a/one.ts'"],
  ]) {
    mkdirSync(join(root, 'packages/hub/src', folder));
    writeFileSync(join(root, 'packages/hub/src', folder, 'one.ts'), source);
  }
  expect([...findViolations(root)]).toEqual([
    'packages/hub/src: folders must be layers, but a/one.ts imports b/one.ts, and b/one.ts imports a/one.ts',
  ]);
});

test.each([
  ['three folders in a ring', ['a/1 b/1', 'b/2 c/1', 'c/2 a/2'], 1],
  ['a ring through a file beside the folders', ['a/1 top', 'top a/2'], 1],
  ['two subfolders', ['a/x/1 a/y/1', 'a/y/2 a/x/2'], 1],
  ['a subfolder of each of two folders', ['a/x/1 b/y/1', 'b/z/1 a/1'], 1],
  ['layers', ['top a/1', 'a/1 b/1', 'a/2 c/1', 'b/1 c/1', 'c/1 bottom'], 0],
  ['files of one folder', ['a/1 a/2', 'a/2 a/1'], 0],
])('cycles among %s', (_name, imports, count) => {
  const pairs = imports.map((pair) => pair.split(' ')).map(([from, to]) => ({ from, to }));
  expect(findCycles(pairs)).toHaveLength(count);
});
