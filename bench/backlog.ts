import { refOf, sleep } from '@flotilla/core';
import { Editor } from './editor.ts';
import { atMost, median, rounded } from './figures.ts';
import { requestCounts, type Rig } from './rig/rig.ts';
import { atomic, newNamespace, timeToArrive, type SubmitMethod } from './submit-methods.ts';

const [pairs, rounds] = [200, 3];

/** How the time grows with ten times the objects, and how long one edit takes behind that backlog of Works. */
export async function backlog(rig: Rig): Promise<string[]> {
  console.log(`\n${2 * pairs} and ${20 * pairs} objects in one apply, and an edit behind the latter`);
  const editor = await Editor.throughHub(rig);
  const [few, many, edits]: [number[], number[], number[]] = [[], [], []];
  const backlogs: number[] = [];
  const withEdit: SubmitMethod = {
    ...atomic,
    async submit(...given) {
      const [{ hub }, objects] = given;
      const before = await requestCounts(rig);
      await atomic.submit(...given);
      // An apply's Works are all created in one commit, so checking one template is enough.
      const isScheduled = async () =>
        (await hub.client.status({ objects: objects.slice(0, 1).map(refOf) })).templates[0]?.placement === 'Scheduled';
      while (!(await isScheduled())) await sleep(20);
      edits.push(await editor.edit());
      const written = (await requestCounts(rig)).writes - before.writes;
      backlogs.push(objects.length * rig.members.length - written);
    },
  };
  const measure = async (method: SubmitMethod, count: number) => {
    const namespace = await newNamespace(rig.members);
    const seconds = await timeToArrive(rig, method, namespace, count);
    await rig.hub.settled(namespace);
    return seconds;
  };
  for (let round = 0; round < rounds; round++) {
    few.push(await measure(atomic, pairs));
    many.push(await measure(withEdit, 10 * pairs));
  }
  editor.close();
  console.log(`  ${[few, many, edits].map((seconds) => seconds.map(rounded).join(', ')).join(' s; ')} s`);
  console.log(`  Works still waiting after each edit: ${backlogs.join(', ')}`);
  return [
    ...(Math.min(...backlogs) < 10_000 ? ['the backlog had shrunk below 10,000 Works'] : []),
    ...atMost(11, median(many) / median(few), 'times as long', 'ten times the objects'),
    ...atMost(1, median(edits), 's', `an edit behind ${20 * pairs * rig.members.length} Works`),
  ];
}
