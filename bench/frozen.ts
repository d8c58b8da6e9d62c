import { atMost, median, rounded } from './figures.ts';
import type { Rig } from './rig/rig.ts';
import { newNamespace, oneByOne, timeToArrive, type SubmitMethod } from './submit-methods.ts';
import { policyFor } from './workload.ts';

const [pairs, rounds] = [200, 5];

/** Whether a hung member slows the others. The baseline has the third member idle, since all share the same cores. */
export async function frozen(rig: Rig): Promise<string[]> {
  console.log(`\n${2 * pairs} objects to two members alone, and to a third as well that is frozen`);
  const [third, ...members] = rig.members;
  const placement = { clusterAffinity: { clusterNames: members.map(({ cluster }) => cluster.name) } };
  const toTwo: SubmitMethod = {
    ...oneByOne,
    prepare: ({ hub }, namespace) => hub.client.apply([policyFor(namespace, placement)]),
  };
  const measure = async (freezes: boolean) => {
    const namespace = await newNamespace(rig.members);
    if (freezes) third?.cluster.freeze();
    const seconds = await timeToArrive({ ...rig, members }, freezes ? oneByOne : toTwo, namespace, pairs);
    third?.cluster.thaw();
    await rig.hub.settled(namespace);
    return seconds;
  };
  const [usual, beside]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    usual.push(await measure(false));
    beside.push(await measure(true));
  }
  console.log(
    `  alone: ${usual.map(rounded).join(', ')} s; beside the frozen one: ${beside.map(rounded).join(', ')} s`,
  );
  return atMost(1.2, median(beside) / median(usual), 'times their usual', 'beside a frozen member');
}
