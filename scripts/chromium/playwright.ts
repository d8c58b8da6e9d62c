import { mkdir, readdir, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child } from '@flotilla/sandbox';

const cli = fileURLToPath(new URL('../../node_modules/playwright-core/cli.js', import.meta.url));

/** Has Playwright download its own headless Chromium under `prefix`. It has builds for macOS and Ubuntu too. */
export async function downloadFromPlaywright(prefix: string, log: string): Promise<void> {
  await new Child({
    title: 'playwright install',
    command: [process.execPath, cli, 'install', '--only-shell', 'chromium'],
    env: { PLAYWRIGHT_BROWSERS_PATH: prefix },
    log,
  }).waitForSuccess();
  const files = await readdir(prefix, { recursive: true });
  const program = files.find((file) => basename(file) === 'chrome-headless-shell');
  if (!program) throw new Error("Playwright's download has no chrome-headless-shell");
  await mkdir(join(prefix, 'bin'));
  await symlink(join(prefix, program), join(prefix, 'bin/chromium'));
}
