import { sleep } from '@flotilla/core';
import { Editor } from './editor.ts';
import { atMost, median, rounded } from './figures.ts';
import { requestCounts, type Rig } from './rig/rig.ts';

const [warmUps, rounds] = [10, 41];
const pauseMs = 150;

/** How long one edit takes to reach every member, through the hub and without it. */
export async function edit(rig: Rig): Promise<string[]> {
  console.log(`\nOne edit of a ConfigMap on ${rig.members.length} members`);
  const editors = [await Editor.direct(rig), await Editor.throughHub(rig)].map((editor) => ({
    editor,
    seconds: new Array<number>(),
  }));
  const before = await requestCounts(rig);
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const { editor, seconds } of editors) {
      await sleep(pauseMs);
      seconds.push(await editor.edit());
    }
  }
  for (const { editor } of editors) editor.close();
  const after = await requestCounts(rig);
  const copies = (warmUps + rounds) * rig.members.length;
  const [direct = NaN, hub = NaN] = editors.map(({ seconds }) => 1000 * median(seconds.slice(warmUps)));
  console.log(`  medians: ${rounded(direct)} ms direct, ${rounded(hub)} ms through the hub`);
  return [
    ...atMost(2, hub / direct, 'times direct', 'one edit'),
    // Subtract the one write that each direct edit made.
    ...atMost(1, (after.writes - before.writes) / copies - 1, 'per edit', 'writes to a member'),
    ...atMost(0, (after.reads - before.reads) / copies, 'per edit', 'reads from a member'),
  ];
}
