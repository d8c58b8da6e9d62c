/**
 * Makes a checkout runnable: installs what is missing, then builds what has changed, unless given `--no-build`.
 * It runs before anything is installed, so it is plain JavaScript and imports only Node.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

if (isLinkedGlobalGitInstall()) {
  console.error('To install Flotilla globally from a git URL, run `npm install -g --install-links <url>`.');
  process.exit(1);
}
if (!isInstalled()) await install();
if (!process.argv.includes('--no-build')) await build();

/**
 * For `npm install -g <git url>`, npm prepares its temporary clone with a second global install. Without
 * --install-links, that replaces the first install's folder with a link to the clone, and no script can undo it.
 */
function isLinkedGlobalGitInstall() {
  const { _PACOTE_NO_PREPARE_: gitUrl, npm_config_global: global, npm_config_install_links: copies } = process.env;
  return Boolean(gitUrl) && global === 'true' && copies !== 'true';
}

/** Whether every package that the lock file requires is in place, in its locked version. */
function isInstalled() {
  /** @type {{ packages: Record<string, { version?: string, optional?: boolean, link?: boolean }> }} */
  const lock = readJson('package-lock.json');
  return Object.entries(lock.packages).every(([folder, { version, optional, link }]) => {
    if (optional || !folder.includes('node_modules/')) return true;
    const manifest = `${folder}/package.json`;
    return existsSync(manifest) && (link || readJson(manifest).version === version);
  });
}

function install() {
  return run('Installing dependencies', 'npm', [
    'install',
    '--include=dev',
    '--no-save',
    '--no-audit',
    '--no-fund',
    // No dependency needs its scripts, and our own `prepare` would run this file again.
    '--ignore-scripts',
    // The npm that runs this file hands its own flags down, as in `npm install -g` and `npm pack --dry-run`.
    '--global=false',
    '--location=project',
    '--dry-run=false',
    '--prefix=.',
  ]);
}

function build() {
  return run('Building', 'node_modules/.bin/turbo', ['run', 'build', 'bundle', '--output-logs=errors-only']);
}

/**
 * Runs one step, and exits if it fails. Its title shows only if it takes a while, and its output only if it fails;
 * both go to standard error, since standard output belongs to the command that follows.
 * @param {string} title
 * @param {string} program
 * @param {string[]} args
 */
async function run(title, program, args) {
  const announcement = setTimeout(() => console.error(`${title}...`), 1500);
  const env = { ...process.env, TURBO_TELEMETRY_DISABLED: '1', TURBO_TELEMETRY_MESSAGE_DISABLED: '1' };
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  const [code] = await once(child, 'close');
  clearTimeout(announcement);
  if (code === 0) return;
  console.error(`${output}\n${title} failed.`);
  process.exit(1);
}

/** @param {string} file */
function readJson(file) {
  return JSON.parse(readFileSync(file, 'utf8'));
}
