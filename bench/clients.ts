import type { ClientRequest } from 'node:http';
import { sleep } from '@flotilla/core';
import { atMost } from './figures.ts';
import { endless, largeObject, largeObjects, unread } from './greedy-clients.ts';
import { Hub } from './rig/hub.ts';
import { prepare } from './rig/rig.ts';

const maxMebibytes = 300;

/** The peak memory of a new hub, once the requests that `begin` gives have been open for ten seconds. */
async function peakUnder(what: string, begin: (hub: Hub) => Promise<ClientRequest[]>): Promise<string[]> {
  const hub = await Hub.start(await prepare(), []);
  try {
    const requests = await begin(hub);
    await sleep(10_000);
    for (const request of requests) request.destroy();
    return atMost(maxMebibytes, hub.usage().hub.peakMebibytes, 'MiB', what);
  } finally {
    await hub.stop();
  }
}

export async function clients(): Promise<string[]> {
  console.log("\nThe hub's peak memory under slow and greedy clients");
  const watches = await peakUnder('150 unread watches while a 900 kB object is written 8 times', async (hub) => {
    const requests = await unread(await hub.endpoint(), 150, `${largeObjects}?watch=true`);
    for (let version = 0; version < 8; version++) await hub.client.apply([largeObject('one', version)]);
    return requests;
  });
  const lists = await peakUnder('150 unread lists of 9 MB', async (hub) => {
    for (let index = 0; index < 10; index++) await hub.client.apply([largeObject(`many-${index}`, 0)]);
    return unread(await hub.endpoint(), 150, largeObjects);
  });
  const bodies = await peakUnder('6 bodies that stop at 55 MiB', async (hub) => endless(await hub.endpoint(), 6, 55));
  return [...watches, ...lists, ...bodies];
}
