import { sleep } from '@flotilla/core';
import { atMost, median, rounded, sum } from './figures.ts';
import { requestCounts, type Rig } from './rig/rig.ts';
import { cpuBetween, memoryOf, total, type Usages } from './rig/usage.ts';
import { atomic, direct, newNamespace, oneByOne, timeToArrive, type SubmitMethod } from './submit-methods.ts';

const pairs = 200;
const rounds = 3;
const methods = [direct, atomic, oneByOne];

/** The requests and the milliseconds of processor time are for each Work. */
interface Sample {
  method: SubmitMethod;
  seconds: number;
  writes: number;
  reads: number;
  membersMs: number;
  msByProcess: Record<string, number>;
  usage: Usages;
}

/** How long new objects take to reach every member, through the hub and without it, and what the hub spends on it. */
export async function fanOut(rig: Rig): Promise<string[]> {
  console.log(`\n${pairs} Deployments and ${pairs} ConfigMaps to ${rig.members.length} members`);
  await sleep(5000);
  const idle = rig.hub.usage();
  const all: Sample[] = [];
  for (const method of [oneByOne, direct, atomic]) all.push(await measure(rig, method));
  await rig.hub.saveProfiles('warm-up');
  for (let round = 0; round < rounds; round++) {
    // The members fill up as the run goes on, so the methods take turns at going first.
    const first = round % methods.length;
    for (const method of [...methods.slice(first), ...methods.slice(0, first)]) all.push(await measure(rig, method));
  }

  const samples = all.slice(methods.length);
  const of = (method: SubmitMethod, figure: (sample: Sample) => number) =>
    samples.filter((sample) => sample.method === method).map(figure);
  const seconds = (method: SubmitMethod) => of(method, (sample) => sample.seconds);
  const timesDirect = (method: SubmitMethod) => median(seconds(method)) / median(seconds(direct));
  const row = (method: SubmitMethod) => {
    const ms = (figure: (sample: Sample) => number) => rounded(median(of(method, figure)));
    const byProcess = Object.keys(idle).map((name) => [`${name} ms/Work`, ms((one) => one.msByProcess[name] ?? NaN)]);
    return {
      'rounds s': seconds(method).map(rounded).join(', '),
      'times direct': rounded(timesDirect(method)),
      ...Object.fromEntries(byProcess),
      'members ms/Work': ms((sample) => sample.membersMs),
    };
  };
  console.table(Object.fromEntries(methods.map((method) => [method.name, row(method)])));

  const cpuMs = median(of(oneByOne, ({ msByProcess }) => sum(Object.values(msByProcess))));
  const usages = all.filter(({ method }) => method !== direct).map(({ usage }) => usage);
  const [, , afterThree = {}] = usages;
  console.log(`  MiB after each fan-out: ${usages.map((usage) => Math.round(total(usage).mebibytes)).join(', ')}`);
  console.log(`  MiB at the peak, until the third had settled: ${memoryOf(afterThree, 'peakMebibytes')}`);
  return [
    ...atMost(1.25, timesDirect(oneByOne), 'times direct', oneByOne.name),
    ...atMost(1.2, cpuMs, 'ms', `CPU of hub, agent and Redis for each Work, ${oneByOne.name}`),
    ...atMost(1, Math.max(...samples.map(({ writes }) => writes)), 'per object', 'writes to a member'),
    ...atMost(0, Math.max(...samples.map(({ reads }) => reads)), 'per object', 'reads from a member'),
    ...atMost(200, total(idle).mebibytes, 'MiB', `idle (${memoryOf(idle)})`),
    ...atMost(300, total(afterThree).mebibytes, 'MiB', `right after three fan-outs (${memoryOf(afterThree)})`),
  ];
}

/** The processor time runs until the hub has every report, which is later than the objects' arrival. */
async function measure(rig: Rig, method: SubmitMethod): Promise<Sample> {
  const namespace = await newNamespace(rig.members);
  const [requestsBefore, usageBefore] = [await requestCounts(rig), rig.hub.usage()];
  const seconds = await timeToArrive(rig, method, namespace, pairs);
  await rig.hub.settled(namespace);
  const [usage, requests] = [rig.hub.usage(), await requestCounts(rig)];
  const copies = 2 * pairs * rig.members.length;
  if (requests.writes - requestsBefore.writes < copies) throw new Error('The members have not counted every write');
  return {
    method,
    seconds,
    writes: (requests.writes - requestsBefore.writes) / copies,
    reads: (requests.reads - requestsBefore.reads) / copies,
    membersMs: (1000 * (requests.cpuSeconds - requestsBefore.cpuSeconds)) / copies,
    msByProcess: cpuBetween(usageBefore, usage, 1000 / copies),
    usage,
  };
}
