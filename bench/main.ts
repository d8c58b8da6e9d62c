/** Runs each benchmark on one rig, and exits with 1 if any misses its target. See docs/performance.md. */
import { availableParallelism, cpus, totalmem } from 'node:os';
import { fanOut } from './fan-out.ts';
import { startRig, type Rig } from './rig/rig.ts';

/** Each prints its figures, and gives the targets that it missed. */
const benchmarks: ((rig: Rig) => Promise<string[]>)[] = [fanOut];

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${availableParallelism()} cores (${cpus()[0]?.model}), ${memory}, Node ${process.version}`);

const rig = await startRig(['member1', 'member2', 'member3']);
const misses: string[] = [];
try {
  for (const benchmark of benchmarks) misses.push(...(await benchmark(rig)));
} finally {
  await rig.stop();
}
console.log(misses.length === 0 ? 'Every target is met.' : misses.map((miss) => `Missed: ${miss}`).join('\n'));
process.exitCode = misses.length === 0 ? 0 : 1;
