import { hubKinds, pathOf, pollFor, sleep } from '@flotilla/core';
import { atMost, rounded, secondsFor, sum } from '../figures.ts';
import type { SimulatedFleet } from '../simulated/fleet.ts';

/** How soon a restarted hub serves, and whether anything is written while every Work is gone over again. */
export async function restart(fleet: SimulatedFleet, target = 10): Promise<string[]> {
  const { hub, members, clusters, works } = fleet;
  console.log(`\nRestarting the hub${hub.isAlone ? '' : ', its agent and its Redis'} over ${works} Works`);
  await fleet.settled();
  const { writes } = await members.counts();
  console.log(`  it stopped in ${rounded(await secondsFor(() => hub.shutDown()))} s`);
  const seconds = await secondsFor(async () => {
    await hub.startAgain();
    await hub.read(`${pathOf(hubKinds.work, {})}?limit=500`);
  });
  const misses = atMost(target, seconds, 's', 'from its start until it serves a page of Works');
  await hub.saveProfiles('until-serving');

  await fleet.showingProgress(async () => {
    console.log(`  the first status then took ${rounded(await secondsFor(() => hub.status()))} s`);
    // An edit that has reached every member shows that the hub has caught up with each.
    console.log(`  the first edit to all then took ${rounded(await fleet.editAll())} s`);
    const hasSeenAll = async () =>
      sum((await hub.client.agents()).map(({ load }) => load.handled)) >= works || undefined;
    const more = await secondsFor(async () => {
      if (!(await pollFor(hasSeenAll, 600_000, 1000))) throw new Error('The agent did not go over every Work');
    });
    if (!hub.isAlone) console.log(`  the agent had compared every object after ${rounded(more)} s more`);
    // A key can be handled twice, so the last few may be yet to come.
    await sleep(20_000);
  });
  const others = (await members.counts()).writes - writes - clusters;
  return [...misses, ...atMost(0, others, 'writes to members', 'after a restart, besides that edit')];
}
