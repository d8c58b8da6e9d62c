import type { Random } from '../random.ts';

export type ProcessRole = 'agent' | 'pull agent' | 'hub' | 'Redis' | 'API server';
export type LinkRole = 'link to Redis' | 'link to a member';

type Kind =
  | { action: 'kill' | 'freeze'; role: ProcessRole }
  | { action: 'cut' | 'stall' | 'delay'; role: LinkRole }
  | { action: 'drain' | 'obliterate'; role: 'queue' };

export type PlannedFault = Kind & {
  /** A number in [0, 1) that picks one of the targets with this role. */
  which: number;
  lastsMs: number;
  /** For a delay: how long after the fault ends the captured requests are delivered. */
  holdsMs: number;
};

/** Faults that stop everything or recover slowly are rarer. Otherwise few requests would be in flight to go wrong. */
const weights: [Kind, number][] = [
  [{ action: 'kill', role: 'API server' }, 1],
  [{ action: 'obliterate', role: 'queue' }, 3],
  [{ action: 'kill', role: 'agent' }, 2],
  [{ action: 'drain', role: 'queue' }, 3],
  [{ action: 'kill', role: 'hub' }, 2],
  [{ action: 'kill', role: 'pull agent' }, 1],
  [{ action: 'delay', role: 'link to a member' }, 24],
  [{ action: 'freeze', role: 'agent' }, 5],
  [{ action: 'kill', role: 'Redis' }, 1],
  [{ action: 'freeze', role: 'hub' }, 3],
  [{ action: 'cut', role: 'link to a member' }, 5],
  [{ action: 'delay', role: 'link to Redis' }, 6],
  [{ action: 'freeze', role: 'API server' }, 3],
  [{ action: 'stall', role: 'link to Redis' }, 2],
  [{ action: 'stall', role: 'link to a member' }, 5],
  [{ action: 'cut', role: 'link to Redis' }, 2],
  [{ action: 'freeze', role: 'Redis' }, 1],
  [{ action: 'freeze', role: 'pull agent' }, 3],
];

const mix = weights.flatMap(([kind, weight]) => Array.from({ length: weight }, () => kind));

/** Starts with one fault of each kind. Most are short; one in ten lasts about `longestMs`, to outlast a lease. */
export function planFaults(count: number, longestMs: number, random: Random): PlannedFault[] {
  return Array.from({ length: count }, (_, index) => ({
    ...(weights[index]?.[0] ?? random.pick(mix)),
    which: random.between(0, 1),
    holdsMs: longestMs * random.between(0, 1),
    lastsMs: longestMs * (random.chance(0.1) ? random.between(0.75, 1) : random.between(0.02, 0.25)),
  }));
}
