import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../packages/sandbox/src/processes/scratch.fixture.ts';
import { launchChromium, NoChromium } from './launch.ts';

afterEach(() => void vi.unstubAllEnvs());

/** A simulated machine with an empty cache and only these scripts on PATH. Playwright's downloads are refused. */
async function machineWith(scripts) {
  const home = scratchFolder();
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(join(home, name), `#!/bin/sh\n${String(text)}`, { mode: 0o755 });
  const downloads = createServer((_, response) => response.writeHead(403).end('no downloads here'));
  await once(downloads.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void downloads.close());
  vi.stubEnv('PLAYWRIGHT_CHROMIUM_DOWNLOAD_HOST', `http://127.0.0.1:${downloads.address().port}`);
  vi.stubEnv('no_proxy', '127.0.0.1');
  vi.stubEnv('PATH', home);
  vi.stubEnv('XDG_CACHE_HOME', home);
  vi.stubEnv('FLOTILLA_CHROMIUM', '');
  return home;
}

test('tries each source in turn, and says why each failed', async () => {
  await machineWith({ 'chromium-browser': 'echo needs a snap >&2; exit 1', 'apt-get': 'echo offline; exit 100' });
  const error = await launchChromium().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(NoChromium);
  expect(error.message).toMatch(/PATH: [^]*needs a snap[^]*Debian: [^]*offline[^]*Playwright: [^]*no downloads here/);
});

test('a wrong FLOTILLA_CHROMIUM is an error of its own, and nothing is fetched', async () => {
  const home = await machineWith({});
  vi.stubEnv('FLOTILLA_CHROMIUM', join(home, 'typo'));
  const error = await launchChromium().catch((thrown) => thrown);
  expect(error).not.toBeInstanceOf(NoChromium);
  expect(error.message).toContain(join(home, 'typo'));
  expect(existsSync(join(home, 'flotilla'))).toBe(false);
});
