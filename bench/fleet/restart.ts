import { hubKinds, pathOf, pollFor, sleep } from '@flotilla/core';
import { atMost, rounded, secondsFor } from '../figures.ts';
import { fleetNamespace, type SimulatedFleet } from '../simulated/fleet.ts';

/** How soon a restarted hub serves, and whether it writes while it goes over every Work. */
export async function restart({ hub, members, clusters, objects }: SimulatedFleet): Promise<string[]> {
  const works = clusters * objects.length;
  console.log(`\nRestarting the hub and its Redis over ${works} Works`);
  await hub.settled(fleetNamespace);
  const { writes } = members;
  await hub.shutDown();
  const seconds = await secondsFor(async () => {
    await hub.startAgain();
    await hub.read(`${pathOf(hubKinds.work, {})}?limit=500`);
  });
  console.log(`  the first status then took ${rounded(await secondsFor(() => hub.client.status()))} s`);

  const hasSeenAll = async () => (await hub.client.agents()).some(({ load }) => load.handled >= works) || undefined;
  const checking = await secondsFor(async () => {
    if (!(await pollFor(hasSeenAll, 600_000, 1000))) throw new Error('The agent did not go over every Work');
  });
  // A key can be handled twice, so the last few may be yet to come.
  await sleep(20_000);
  console.log(`  the agent had compared every object after ${rounded(checking)} s more`);
  return [...atMost(10, seconds, 's', 'serving again'), ...atMost(0, members.writes - writes, 'writes', 'a restart')];
}
