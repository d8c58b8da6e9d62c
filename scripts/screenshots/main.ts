/**
 * Takes docs/dashboard.png from a real hub and five API servers, whose nodes and kubelets are simulated. Given a folder,
 * it also fills that with every view, wide and narrow, light and dark. Run from the root.
 */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { HubClient } from '@flotilla/client';
import { runWorkloads, startFleet } from '@flotilla/sandbox';
import type { Browser, Page } from 'playwright-core';
import { Hub } from '../../bench/rig/hub.ts';
import { launchChromium, newPage } from '../chromium/launch.ts';
import { clusterNames, proposal, setUpScene } from './scene.ts';

const resource = (name: string) => `resource?group=apps&kind=Deployment&namespace=shop&name=${name}`;

const views: Record<string, { path: string; act?: (page: Page) => Promise<void> }> = {
  fleet: { path: '' },
  reason: { path: '?app=payments&cluster=us-east' },
  overrides: { path: resource('payments') },
  drift: { path: resource('search') },
  shares: { path: resource('weighted') },
  clusters: { path: 'clusters' },
  rollouts: { path: 'rollouts' },
  confirmation: { path: 'rollouts', act: (page) => page.getByRole('button', { name: /^Confirm/ }).click() },
  plan: {
    path: 'plan',
    async act(page) {
      await page.getByLabel('Manifests', { exact: true }).fill(proposal);
      await page.getByLabel('Namespace').fill('shop');
      await page.getByRole('button', { name: 'Show the plan' }).click();
      await page.getByText('Nothing has been stored').waitFor();
    },
  },
};

async function loaded(page: Page): Promise<void> {
  await page.getByRole('navigation', { name: 'Views' }).waitFor();
  await page.waitForLoadState('networkidle');
}

async function takeAll(page: Page, prefix: string): Promise<void> {
  const { origin } = new URL(page.url());
  for (const [name, { path, act }] of Object.entries(views)) {
    await page.goto(`${origin}/ui/${path}`);
    await loaded(page);
    await act?.(page);
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${prefix}-${colorScheme}-${name}.png`, fullPage: true });
    }
  }
}

async function take(browser: Browser, hub: HubClient, folder: string | undefined): Promise<void> {
  const page = await newPage(browser, { viewport: { width: 1200, height: 790 } });
  await page.goto((await hub.dashboard.link()).url);
  await loaded(page);
  await page.screenshot({ path: 'docs/dashboard.png' });
  if (!folder) return;
  for (const [size, width] of Object.entries({ wide: 1360, narrow: 390 })) {
    await page.setViewportSize({ width, height: 800 });
    await takeAll(page, join(folder, size));
  }
}

const directory = await mkdtemp(join(tmpdir(), 'flotilla-screenshots-'));
const parts = [{ stop: () => rm(directory, { recursive: true }) }];
try {
  const fleet = await startFleet({ names: clusterNames, directory });
  parts.push(fleet);
  for (const cluster of fleet.clusters) parts.push(await runWorkloads(cluster));
  const hub = await Hub.start(directory, fleet.clusters);
  parts.push(hub);
  await setUpScene(hub.client, fleet.clusters);
  const browser = await launchChromium();
  parts.push({ stop: () => browser.close() });
  await take(browser, hub.client, process.argv[2]);
} finally {
  for (const part of parts.reverse()) await part.stop();
}
