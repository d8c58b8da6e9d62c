import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { root, scratchFolder, start } from './harness/index.ts';

/** Every package comes from npm's cache, which `npm ci` in the checkout fills. */
const offline = { npm_config_offline: 'true', npm_config_audit: 'false', npm_config_update_notifier: 'false' };

async function succeed(cwd, program, ...args) {
  const { code, stdout, stderr } = await start(program, args, { cwd, env: offline }).ended;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

async function tarball() {
  const folder = scratchFolder();
  return join(folder, (await succeed(root, 'npm', 'pack', '--silent', '--pack-destination', folder)).trim());
}

/** Made from the work tree, so that changes are tested before they are committed. */
async function gitUrl() {
  const repository = scratchFolder();
  const listed = await succeed(root, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0'))
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(repository, file));
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  await succeed(repository, 'git', 'init');
  await succeed(repository, 'git', 'add', '.');
  await succeed(repository, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '-m', 'Work tree');
  return `git+${pathToFileURL(repository).href}`;
}

/** Its lock file steers npm to the versions that are in the cache. npm drops those that Flotilla does not ask for. */
function emptyProject() {
  const locked = Object.entries(JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8')).packages);
  const packages = Object.fromEntries(locked.filter(([path, { link }]) => path.startsWith('node_modules/') && !link));
  return scratchFolder({
    'package.json': '{ "type": "module" }',
    'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages: { '': {}, ...packages } }),
  });
}

test.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s, the demo works and the client imports', { timeout: 300_000 }, async (_, source) => {
  const project = emptyProject();
  await succeed(project, 'npm', 'install', await source());
  expect(existsSync(join(project, 'node_modules/typescript'))).toBe(false);

  const demo = start(join(project, 'node_modules/.bin/flotilla'), ['demo', '--clusters', '1', '-o', 'json'], {
    cwd: project,
    env: { TMPDIR: scratchFolder() },
  });
  await demo.printed('\n}\n');
  const { templates } = JSON.parse(demo.stdout).status;
  expect(templates).toMatchObject(Array(3).fill({ targets: [{ cluster: 'member1', state: 'Applied' }] }));
  expect((await demo.stop()).code).toBe(0);

  const script = "import { HubClient } from 'flotilla/client'; console.log(typeof HubClient.prototype.apply)";
  expect(await succeed(project, process.execPath, '--input-type=module', '-e', script)).toBe('function\n');
});
