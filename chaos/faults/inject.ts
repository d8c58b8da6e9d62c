import { sleep } from '@flotilla/core';
import type { Link } from '../rig/link.ts';
import type { ClusterQueue } from '../rig/queues.ts';
import type { LinkRole, PlannedFault, ProcessRole } from './plan.ts';

export interface Process {
  readonly name: string;
  /** Kills the process. */
  stop(): Promise<void>;
  start(): Promise<void>;
  freeze(): void | Promise<void>;
  thaw(): void;
}

export type Targets = Record<ProcessRole, Process[]> & Record<LinkRole, Link[]> & { queue: ClusterQueue[] };

export interface Fault {
  kind: string;
  target: string;
  lastsMs: number;
  /** Resolves once the target has recovered. */
  run(): Promise<void>;
}

const maxConcurrent = 4;

function choose<T>(targets: T[], which: number): T {
  const target = targets[Math.floor(which * targets.length)];
  if (!target) throw new Error('A fault has no target');
  return target;
}

export function assignTarget(fault: PlannedFault, targets: Targets): Fault {
  const { action, role, which, lastsMs } = fault;
  const common = { kind: `${action} ${role}`, lastsMs };
  if (fault.role === 'link to Redis' || fault.role === 'link to a member') {
    const link = choose(targets[fault.role], which);
    return { ...common, target: link.name, run: () => link[fault.action](sleep(lastsMs), fault.holdsMs) };
  }
  if (fault.role === 'queue') {
    const queue = choose(targets.queue, which);
    return { ...common, target: queue.name, run: () => queue[fault.action](sleep(lastsMs)) };
  }
  const victim = choose(targets[fault.role], which);
  const run = async () => {
    await (action === 'kill' ? victim.stop() : victim.freeze());
    await sleep(lastsMs);
    await (action === 'kill' ? victim.start() : victim.thaw());
  };
  return { ...common, target: victim.name, run };
}

/** Starts a fault every `gapMs`, postponing any whose target is still in another fault. Resolves once all are over. */
export async function inject(
  faults: Fault[],
  { gapMs, signal, onStart }: { gapMs: number; signal: AbortSignal; onStart: (fault: Fault) => void },
): Promise<void> {
  const waiting = [...faults];
  const running = new Map<string, Promise<unknown>>();
  const failures: unknown[] = [];
  while (waiting.length > 0 && failures.length === 0 && !signal.aborted) {
    const index = running.size < maxConcurrent ? waiting.findIndex(({ target }) => !running.has(target)) : -1;
    const [fault] = index < 0 ? [] : waiting.splice(index, 1);
    if (fault) {
      onStart(fault);
      const over = fault.run().catch((error: unknown) => failures.push(error));
      running.set(
        fault.target,
        over.finally(() => running.delete(fault.target)),
      );
    }
    await (fault ? sleep(gapMs) : Promise.race(running.values()));
  }
  await Promise.all(running.values());
  if (failures.length > 0) throw failures[0];
}
