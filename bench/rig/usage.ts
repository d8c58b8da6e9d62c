import { readFileSync } from 'node:fs';
import { rounded, sum } from '../figures.ts';

/** Memory is resident. A peak is the highest since the process began. */
export type Usage = Record<'mebibytes' | 'peakMebibytes' | 'cpuSeconds', number>;

/** By the name of a process, or of a group of processes. */
export type Usages = Record<string, Usage>;

/** Linux counts processor time in hundredths of a second. */
const ticksPerSecond = 100;

const read = (pid: number | string | undefined, file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');

/** The processor time is that of all threads, and of children that have ended, such as Redis's rewrites of its file. */
export function usageOf(pid: number | string | undefined): Usage {
  const ticks = read(pid, 'stat')
    .replace(/^.*\) /s, '')
    .split(' ')
    .slice(11, 15);
  const status = read(pid, 'status');
  const memory = (field: string) => Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(status)?.[1]) / 1024;
  return {
    mebibytes: memory('VmRSS'),
    peakMebibytes: memory('VmHWM'),
    cpuSeconds: sum(ticks.map(Number)) / ticksPerSecond,
  };
}

/** The sum of peaks is an upper bound, since they need not have come at the same time. */
export function total(usages: Usages | Usage[]): Usage {
  const of = (figure: keyof Usage) => sum(Object.values(usages).map((usage) => usage[figure]));
  return { mebibytes: of('mebibytes'), peakMebibytes: of('peakMebibytes'), cpuSeconds: of('cpuSeconds') };
}

/** The processor time that each process took between two readings, multiplied by `scale`. */
export function cpuBetween(before: Usages, after: Usages, scale = 1): Record<string, number> {
  const taken = (name: string, usage: Usage) => scale * (usage.cpuSeconds - (before[name]?.cpuSeconds ?? 0));
  return Object.fromEntries(Object.entries(after).map(([name, usage]) => [name, taken(name, usage)]));
}

/** Such as "hub 1.5, redis 0.25". */
export function listed(figures: Record<string, number>, round = rounded): string {
  return Object.entries(figures)
    .map(([name, figure]) => `${name} ${round(figure)}`)
    .join(', ');
}

export function memoryOf(usages: Usages, figure: 'mebibytes' | 'peakMebibytes' = 'mebibytes'): string {
  return listed(Object.fromEntries(Object.entries(usages).map(([name, usage]) => [name, usage[figure]])), Math.round);
}

export function childNamed(parent: number | undefined, name: string): string {
  const children = read(parent, `task/${parent}/children`).trim().split(' ');
  const child = children.find((pid) => read(pid, 'comm').trim() === name);
  if (child === undefined) throw new Error(`Process ${parent} runs no ${name}`);
  return child;
}
