/** The states of BullMQ that a job passes through. Finished jobs are removed. */
export const jobStates = ['waiting', 'prioritized', 'active', 'delayed'] as const;

/** What a cluster's BullMQ queue holds, or the sum over several. */
export type QueueDepth = {
  /** As BullMQ's `getJobCounts` gives them. A job names up to 100 Works, and a delayed job one. */
  jobs: Record<(typeof jobStates)[number], number>;
  /** How many different Works the jobs name that are not delayed. */
  works: number;
};

export function totalDepth(depths: Iterable<QueueDepth | undefined>): QueueDepth {
  const total = { jobs: { waiting: 0, prioritized: 0, active: 0, delayed: 0 }, works: 0 };
  for (const depth of depths) {
    total.works += depth?.works ?? 0;
    for (const state of jobStates) total.jobs[state] += depth?.jobs[state] ?? 0;
  }
  return total;
}

/** Such as "2 prioritized, 1 active". Empty for an empty queue. */
export function describeJobs({ jobs }: Pick<QueueDepth, 'jobs'>): string {
  return jobStates.flatMap((state) => (jobs[state] > 0 ? `${jobs[state]} ${state}` : [])).join(', ');
}
