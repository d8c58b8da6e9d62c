import { expect, test } from 'vitest';
import { divided } from '../failover/failover.fixture.ts';
import { deployment, key, on, placing, World } from '../world.fixture.ts';

test('an Indexed Job is not divided, and may run whole on one cluster', () => {
  const spec = { ...deployment().spec, replicas: undefined, completionMode: 'Indexed', completions: 6, parallelism: 6 };
  const job = { ...deployment(), apiVersion: 'batch/v1', kind: 'Job', spec };
  const jobs = { resourceSelectors: [{ apiVersion: 'batch/v1', kind: 'Job' }] };
  const world = new World().store(job).store(placing(divided, jobs));
  expect(world.clusters()).toEqual([]);
  expect(world.draft.get('bindings', key(job)).placements[0].unplaceable).toContain('an Indexed Job cannot be divided');
  expect(world.store(placing({ ...on('a'), ...divided }, jobs)).released().a.spec.completions).toBe(6);
});
