import { messageOf } from '@flotilla/core';
import { findOnPath, installOnce } from '@flotilla/sandbox';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { unpackFromDebian } from './debian.ts';
import { downloadFromPlaywright } from './playwright.ts';

/** So that Chromium contacts only the page's own server. */
const offlineFlags = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
];

/** This machine has no Chromium that starts, and cannot fetch one. The message has a line for each source. */
export class NoChromium extends Error {}

function onPath(): string {
  const path = ['chromium', 'chromium-browser', 'google-chrome'].map(findOnPath).find(Boolean);
  if (!path) throw new Error('It has no chromium, chromium-browser or google-chrome');
  return path;
}

/** Where to get Chromium, in order of preference. Each function returns the program's path. */
const sources: Record<string, () => string | Promise<string>> = {
  PATH: onPath,
  Debian: () => installOnce('chromium-debian', 'chromium', unpackFromDebian),
  Playwright: () => installOnce('chromium-playwright', 'chromium', downloadFromPlaywright),
};

const launch = (executablePath: string) =>
  chromium.launch({ executablePath, args: [...offlineFlags, '--disable-gpu'] });

/** Leaves out Playwright's stack frames, its command line of 2 kB, and the second copy of its log. */
function shortMessageOf(error: unknown): string {
  const lines = messageOf(error)
    .replace(/Call log:[^]*/, '')
    .split('\n');
  return lines.filter((line) => !/^\s*(<launch|at |$)/.test(line)).join('\n  ');
}

/** For the tests, the benchmark and the screenshots: the machine's own Chromium, else one fetched into the cache. */
export async function launchChromium(): Promise<Browser> {
  if (process.env.FLOTILLA_CHROMIUM) return launch(process.env.FLOTILLA_CHROMIUM);
  const reasons: string[] = [];
  for (const [name, find] of Object.entries(sources)) {
    try {
      return await launch(await find());
    } catch (error) {
      reasons.push(`  ${name}: ${shortMessageOf(error)}`);
    }
  }
  throw new NoChromium(['Found no Chromium that starts, and could not fetch one.', ...reasons].join('\n'));
}

/** A page with empty storage and cache. It accepts the hub's own certificate, as a user would. */
export function newPage(browser: Browser, options: BrowserContextOptions = {}): Promise<Page> {
  return browser.newPage({ ignoreHTTPSErrors: true, viewport: { width: 1280, height: 800 }, ...options });
}
