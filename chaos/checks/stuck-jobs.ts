import { pollFor } from '@flotilla/core';
import type { Violation } from './order.ts';

interface Queue {
  name: string;
  dueJobs(): Promise<string[]>;
}

/** The jobs that are due now, and stay so for all this time. Busy statuses cause new jobs, so no queue need be empty. */
export async function stuckJobs(queue: Queue, timeoutMs: number): Promise<Violation[]> {
  let stuck = await queue.dueJobs();
  const haveAllEnded = async () => {
    const due = await queue.dueJobs();
    stuck = stuck.filter((id) => due.includes(id));
    return stuck.length === 0 || undefined;
  };
  await pollFor(haveAllEnded, timeoutMs);
  return stuck.map((id) => ({ message: `Job ${id} is stuck in ${queue.name}`, log: [] }));
}
