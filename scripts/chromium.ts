import { findOnPath } from '@flotilla/sandbox';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';

/** So that it talks to nothing but the page's own server. */
const quiet = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];

/** The machine's own Chromium, for the tests, the benchmark and the screenshots. */
export function launchChromium(): Promise<Browser> {
  const executablePath =
    process.env.FLOTILLA_CHROMIUM || ['chromium', 'chromium-browser', 'google-chrome'].map(findOnPath).find(Boolean);
  if (!executablePath) throw new Error('Chromium is not on PATH. Install it, or set FLOTILLA_CHROMIUM to its path.');
  return chromium.launch({ executablePath, args: [...quiet, '--disable-gpu'] });
}

/** With nothing stored or cached. It accepts the hub's own certificate, as a user would. */
export function newPage(browser: Browser, options: BrowserContextOptions = {}): Promise<Page> {
  return browser.newPage({ ignoreHTTPSErrors: true, viewport: { width: 1280, height: 800 }, ...options });
}
