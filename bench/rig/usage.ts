import { readFileSync } from 'node:fs';

export interface Usage {
  mebibytes: number;
  peakMebibytes: number;
  cpuSeconds: number;
}

/** Linux counts processor time in hundredths of a second. */
const ticksPerSecond = 100;

const read = (pid: number | string, file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');

/** A process's resident memory, and the processor time of all its threads so far. */
export function usageOf(pid: number | string): Usage {
  const [user, system] = read(pid, 'stat')
    .replace(/^.*\) /s, '')
    .split(' ')
    .slice(11);
  const memory = (field: string) =>
    Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(read(pid, 'status'))?.[1]) / 1024;
  return {
    mebibytes: memory('VmRSS'),
    peakMebibytes: memory('VmHWM'),
    cpuSeconds: (Number(user) + Number(system)) / ticksPerSecond,
  };
}

export function childNamed(parent: number, name: string): string {
  const children = read(parent, `task/${parent}/children`).trim().split(' ');
  const child = children.find((pid) => read(pid, 'comm').trim() === name);
  if (child === undefined) throw new Error(`Process ${parent} runs no ${name}`);
  return child;
}
