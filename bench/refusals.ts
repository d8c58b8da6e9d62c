import { parseJson, stringAt } from '@flotilla/core';
import { atMost, median, secondsFor } from './figures.ts';
import { pastLimits, type BadRequest } from './past-limits.ts';
import { Hub } from './rig/hub.ts';
import { prepare } from './rig/rig.ts';

const rounds = 3;
const maxSeconds = 2;
const maxShown = 5;

export async function startSmallHub() {
  const hub = await Hub.start(await prepare(), [], { nodeOptions: '--max-old-space-size=512' });
  return { hub, stop: () => hub.stop() };
}

function secondsToRefuse(hub: Hub, { what, method, path, type, body, refusal }: BadRequest): Promise<number> {
  const text = body();
  return secondsFor(async () => {
    const answer = await (await hub.send(method, path, text, type)).text();
    if (!refusal.test(stringAt(parseJson(answer), 'message') ?? '')) throw new Error(`The hub took ${what}: ${answer}`);
  });
}

/** How long a hub with little heap takes to refuse input that is past a limit. */
export async function refusals({ hub }: { hub: Hub }): Promise<string[]> {
  console.log(`\nThe slowest of ${pastLimits.length} refusals with 512 MiB of heap, each the median of ${rounds}`);
  await hub.client.apply([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name: 'small' } }]);
  const figures: { title: string; seconds: number }[] = [];
  for (const request of pastLimits) {
    const samples: number[] = [];
    while (samples.length < rounds) samples.push(await secondsToRefuse(hub, request));
    figures.push({ title: `${request.method} ${request.path}, ${request.what}`, seconds: median(samples) });
  }
  return figures
    .toSorted((a, b) => b.seconds - a.seconds)
    .slice(0, maxShown)
    .flatMap(({ title, seconds }) => atMost(maxSeconds, seconds, 's', title));
}
