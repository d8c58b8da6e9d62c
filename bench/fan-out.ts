import { sleep } from '@flotilla/core';
import { atMost, median, rounded } from './figures.ts';
import { requestCounts } from './requests.ts';
import type { Rig } from './rig/rig.ts';
import { atomic, direct, newNamespace, oneByOne, timeToArrive, type SubmitMethod } from './submit-methods.ts';

const pairs = 200;
const rounds = 3;
const methods = [direct, atomic, oneByOne];

/** The requests and the milliseconds of processor time are per object and member. */
type Sample = Record<'seconds' | 'writes' | 'reads' | 'hubMs' | 'redisMs' | 'membersMs', number>;

/** How long new objects take to reach every member, through the hub and without it, and the hub's memory use. */
export async function fanOut(rig: Rig): Promise<string[]> {
  console.log(`\n${pairs} Deployments and ${pairs} ConfigMaps to ${rig.members.length} members`);
  await sleep(5000);
  const idle = mebibytes(rig);
  await measure(rig, oneByOne);
  const afterOne = mebibytes(rig);
  for (const method of [direct, atomic]) await measure(rig, method);

  const samples: (Sample & { method: SubmitMethod })[] = [];
  for (let round = 0; round < rounds; round++) {
    // The members fill up as the run goes on, so the methods take turns at going first.
    const first = round % methods.length;
    for (const method of [...methods.slice(first), ...methods.slice(0, first)])
      samples.push({ method, ...(await measure(rig, method)) });
  }

  const figures = (method: SubmitMethod, figure: keyof Sample) =>
    samples.filter((sample) => sample.method === method).map((sample) => sample[figure]);
  const timesDirect = (method: SubmitMethod) => median(figures(method, 'seconds')) / median(figures(direct, 'seconds'));
  const row = (method: SubmitMethod) => ({
    'rounds s': figures(method, 'seconds').map(rounded),
    'times direct': rounded(timesDirect(method)),
    'hub ms/Work': rounded(median(figures(method, 'hubMs'))),
    'Redis ms/Work': rounded(median(figures(method, 'redisMs'))),
    'members ms/Work': rounded(median(figures(method, 'membersMs'))),
  });
  console.table(Object.fromEntries(methods.map((method) => [method.name, row(method)])));
  const highest = (figure: keyof Sample) => Math.max(...samples.map((sample) => sample[figure]));
  return [
    ...atMost(1.25, timesDirect(oneByOne), 'times direct', oneByOne.name),
    ...atMost(1, highest('writes'), 'per object', 'writes to a member'),
    ...atMost(0, highest('reads'), 'per object', 'reads from a member'),
    ...atMost(200, idle, 'MiB', 'hub, agent and Redis, idle'),
    ...atMost(300, afterOne, 'MiB', 'hub, agent and Redis, after one run'),
    ...atMost(300, mebibytes(rig), 'MiB', `hub, agent and Redis, after ${2 * (rounds + 1)} runs`),
  ];
}

function mebibytes({ hub }: Rig): number {
  return Object.values(hub.usage()).reduce((sum, usage) => sum + usage.mebibytes, 0);
}

async function measure(rig: Rig, method: SubmitMethod): Promise<Sample> {
  const namespace = await newNamespace(rig.members);
  const [requestsBefore, usedBefore] = [await requestCounts(rig), rig.hub.usage()];
  const seconds = await timeToArrive(rig, method, namespace, pairs);
  const used = rig.hub.usage();
  await rig.hub.settled(namespace);
  const requests = await requestCounts(rig);
  const copies = 2 * pairs * rig.members.length;
  if (requests.writes - requestsBefore.writes < copies) throw new Error('The members have not counted every write');
  return {
    seconds,
    writes: (requests.writes - requestsBefore.writes) / copies,
    reads: (requests.reads - requestsBefore.reads) / copies,
    hubMs: (1000 * (used.hub.cpuSeconds - usedBefore.hub.cpuSeconds)) / copies,
    redisMs: (1000 * (used.redis.cpuSeconds - usedBefore.redis.cpuSeconds)) / copies,
    membersMs: (1000 * (requests.cpuSeconds - requestsBefore.cpuSeconds)) / copies,
  };
}
