import { cordoned, count, describeRef, draining, someOf } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { describeStranded, drainBetween, schedulingProgress, moveProgress, type Drain } from '../draining/drain.ts';
import { editAll, planEdit, type EditFlags } from '../editing/edit.ts';
import { readClusters, type SelectorFlags } from '../editing/select.ts';
import { describeChanges } from '../output/moves.ts';
import { print, printJson } from '../output/print.ts';
import { forWaiting, waitUntil } from '../waiting/wait.ts';

export async function run(
  words: string[],
  flags: ClientFlags & SelectorFlags & EditFlags & { wait: boolean; timeout: number },
): Promise<void> {
  const connection = await connect(flags);
  const { client } = connection;
  const selected = await readClusters(connection, words, flags);
  if (flags.plan) return planEdit(client, selected, draining, flags);
  const clusters = selected.map(({ object }) => object.metadata.name);
  const forPeople = flags.output !== 'json';

  const abridge = { ...forWaiting, clusters, divided: true };
  const before = await client.status({ abridge });
  // Cordon every cluster first, or replicas could move to the one that is drained next.
  await editAll(client, clusters.length > 1 ? await editAll(client, selected, cordoned) : selected, draining);
  const decided = await waitUntil(client, { abridge }, flags.timeout, (status) => schedulingProgress(clusters, status));
  if (decided.fault) throw decided.fault;
  const drains = clusters.map((name) => ({ name, ...drainBetween(name, before, decided.status) }));
  if (forPeople) print(drains.flatMap((drain) => drainLines(drain.name, drain)).join('\n'));

  const awaited = drains.flatMap(({ moving, stranded }) => [...(flags.wait ? moving : []), ...stranded]);
  const { fault } = await waitUntil(client, { objects: awaited, abridge }, flags.timeout, (status) =>
    moveProgress(clusters, status),
  );
  const items = drains.map((drain) => ({ ...drain, drained: !fault && (flags.wait || drain.moving.length === 0) }));
  if (!forPeople) printJson(items.length === 1 && flags.selector === undefined ? items[0] : { items });
  if (fault) throw fault;
  if (forPeople) print(items.flatMap(({ name, drained }) => (drained ? `${name} drained` : [])).join('\n'));
}

function drainLines(cluster: string, { moving, staying, stranded }: Drain): string[] {
  return [
    `${cluster} is cordoned and draining, until: flotilla uncordon ${cluster}`,
    ...moving.map((move) => `${describeRef(move)} moves: ${describeChanges(move) || 'under way already'}`),
    ...stranded.map(describeStranded),
    ...(staying.length > 0
      ? [
          `Staying, since only divided replicas move: ${count(staying.length, 'object')} (${someOf(staying.map(describeRef), 20)})`,
        ]
      : []),
  ];
}
