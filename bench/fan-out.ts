import type { Resource } from '@flotilla/core';
import type { RequestCounts } from './rig/member.ts';
import type { Rig } from './rig/rig.ts';
import { kindOf, policyFor, workload, workloadKinds } from './workload.ts';

const pairs = 200;
const rounds = 3;
const mostTimesDirect = 2;

/** One way to get objects onto every member. */
interface Way {
  name: string;
  /** Not timed. */
  prepare?(rig: Rig, namespace: string): Promise<unknown>;
  submit(rig: Rig, objects: Resource[], namespace: string): Promise<unknown>;
}

/** The requests are per object and member. */
type Sample = RequestCounts & { seconds: number };

const direct: Way = {
  name: 'direct',
  submit: ({ members }, objects) =>
    Promise.all(members.map((member) => eachAtOnce(8, objects, (object) => member.apply(object)))),
};

const ways: Way[] = [
  direct,
  {
    name: 'one atomic apply',
    submit: ({ hub }, objects, namespace) => hub.client.apply(objects, { app: namespace, to: 'all' }),
  },
  {
    name: 'posted one by one',
    prepare: ({ hub }, namespace) => hub.client.apply([policyFor(namespace)]),
    submit: ({ hub }, objects) => eachAtOnce(16, objects, (object) => hub.client.create(kindOf(object), object)),
  },
];

/** How long new objects take to reach every member, through the hub and without it. */
export async function fanOut(rig: Rig): Promise<string[]> {
  console.log(`\n${pairs} Deployments and ${pairs} ConfigMaps to ${rig.members.length} members`);
  for (const [index, way] of ways.entries()) await measure(rig, way, `warm-up-${index}`);

  const samples: (Sample & { way: Way })[] = [];
  for (let round = 0; round < rounds; round++) {
    // The members fill up as the run goes on, so each way takes its turn at going first.
    const first = round % ways.length;
    for (const way of [...ways.slice(first), ...ways.slice(0, first)])
      samples.push({ way, ...(await measure(rig, way, `fan-out-${samples.length}`)) });
  }

  const figures = (way: Way, figure: keyof Sample) =>
    samples.filter((sample) => sample.way === way).map((sample) => sample[figure]);
  const timesDirect = (way: Way) => median(figures(way, 'seconds')) / median(figures(direct, 'seconds'));
  const row = (way: Way) => ({
    'median s': rounded(median(figures(way, 'seconds'))),
    'rounds s': figures(way, 'seconds').map(rounded),
    'times direct': rounded(timesDirect(way)),
    'writes/object': rounded(Math.max(...figures(way, 'writes'))),
    'reads/object': rounded(Math.max(...figures(way, 'reads'))),
  });
  console.table(Object.fromEntries(ways.map((way) => [way.name, row(way)])));
  return ways
    .filter((way) => timesDirect(way) > mostTimesDirect)
    .map((way) => `${way.name} took ${rounded(timesDirect(way))} times direct; the target is ${mostTimesDirect}`);
}

async function measure(rig: Rig, way: Way, namespace: string): Promise<Sample> {
  const { hub, members } = rig;
  const objects = workload(namespace, pairs);
  for (const member of members)
    await member.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await way.prepare?.(rig, namespace);
  const before = await requestCounts(rig);
  const watches = await Promise.all(
    members.flatMap((member) => workloadKinds.map((kind) => member.watch(kind, namespace, pairs))),
  );

  const start = performance.now();
  const [end] = await Promise.all([
    Promise.all(watches.map(({ arrived }) => arrived)).then(() => performance.now()),
    way.submit(rig, objects, namespace),
  ]);

  await hub.settled(namespace);
  const after = await requestCounts(rig);
  const copies = objects.length * members.length;
  return {
    seconds: (end - start) / 1000,
    writes: (after.writes - before.writes) / copies,
    reads: (after.reads - before.reads) / copies,
  };
}

async function requestCounts({ members }: Rig): Promise<RequestCounts> {
  const counts = await Promise.all(members.map((member) => member.requestCounts(workloadKinds)));
  return counts.reduce((a, b) => ({ writes: a.writes + b.writes, reads: a.reads + b.reads }));
}

async function eachAtOnce<T>(width: number, items: T[], action: (item: T) => Promise<unknown>): Promise<void> {
  const remaining = items.values();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of remaining) await action(item);
    }),
  );
}

/** Of an odd number of values. */
function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

function rounded(value: number): number {
  return Number(value.toFixed(2));
}
