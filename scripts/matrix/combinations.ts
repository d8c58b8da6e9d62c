/** The versions of one run, as the start of a version number. */
export interface Combination {
  kubernetes: string;
  helm: string;
  store: { name: 'Redis' | 'Valkey'; version: string };
  node: string;
}

/** The oldest of everything, the newest of everything, and Valkey with what lies between. */
export const combinations = {
  oldest: { kubernetes: '1.29', helm: '3', store: { name: 'Redis', version: '7.0' }, node: '20' },
  valkey: { kubernetes: '1.31', helm: '3', store: { name: 'Valkey', version: '9' }, node: '22' },
  newest: { kubernetes: '1.34', helm: '4', store: { name: 'Redis', version: '8' }, node: '24' },
} satisfies Record<string, Combination>;

/** The tests whose outcome depends most on the versions. Each is a filter for vitest. */
export const mainTests = [
  'packages/sources/src/charts/',
  'packages/store/src/',
  'test/adopting.test.ts',
  'test/applications.test.ts',
  'test/backups.test.ts',
  'test/busy-objects.test.ts',
  'test/charts.test.ts',
  'test/clashes.test.ts',
  'test/drift.test.ts',
  'test/fence.test.ts',
  'test/going-back-in-time.test.ts',
  'test/health-workloads.test.ts',
  'test/helm.test.ts',
  'test/high-availability.test.ts',
  'test/kubectl-reads.test.ts',
  'test/kubectl-writes.test.ts',
  'test/least-privilege.test.ts',
  'test/ordering.test.ts',
  'test/ownership.test.ts',
  'test/plan.test.ts',
  'test/pulling.test.ts',
  'test/redis-cluster.test.ts',
  'test/removal.test.ts',
  'test/rendering-charts.test.ts',
  'test/rollouts.test.ts',
  'test/rotation.test.ts',
  'test/sharing-fields.test.ts',
  'test/strategies.test.ts',
  'test/succession.test.ts',
  'test/upgrading.test.ts',
];
