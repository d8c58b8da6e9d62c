import { launchChromium, newPage } from '../scripts/chromium/launch.ts';
import { atMost, rounded, secondsFor } from './figures.ts';
import type { SimulatedFleet } from './simulated/fleet.ts';

const visits = 3;

/** From opening a sign-in link, with an empty cache, until the grid is drawn and has answered a key. */
export async function dashboard({ hub, clusters, objects }: SimulatedFleet): Promise<string[]> {
  console.log(`\nThe dashboard's first view, with ${clusters} clusters and ${objects.length} applications`);
  const browser = await launchChromium();
  try {
    // A browser's first page also pays for its start.
    const blank = await newPage(browser);
    await blank.setContent('<p>Warming up</p>');
    await blank.screenshot();
    await blank.close();

    const times: number[] = [];
    for (let visit = 0; visit < visits; visit++) {
      const [page, { url }] = await Promise.all([newPage(browser), hub.client.dashboard.link()]);
      const grid = page.locator(`[role=grid][aria-colcount="${clusters + 1}"][aria-rowcount="${objects.length + 1}"]`);
      times.push(
        await secondsFor(async () => {
          await page.goto(url, { waitUntil: 'commit' });
          await grid.press('End');
          await page.locator(`#grid-cursor[aria-colindex="${clusters + 1}"]`).waitFor();
        }),
      );
      await page.close();
    }
    console.log(`  visits: ${times.map(rounded).join(', ')} s; the hub had summed up nothing before the first`);
    return atMost(2, Math.max(...times), 's', 'the slowest first view');
  } finally {
    await browser.close();
  }
}
