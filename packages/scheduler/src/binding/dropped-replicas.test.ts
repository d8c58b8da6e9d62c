import { expect, test } from 'vitest';
import { divided } from '../failover/failover.fixture.ts';
import { deployment, placing, World } from '../world.fixture.ts';

const unnamed = (image) => {
  const web = deployment({ image });
  delete web.spec.replicas;
  return web;
};

test('a divided workload keeps its shares when its template drops replicas, until it names a count again', () => {
  const world = new World()
    .store(deployment({ replicas: 6 }))
    .store(placing(divided))
    .report('Healthy', 'a', 'b', 'c');
  for (const image of ['app:1', 'app:2'])
    expect(world.store(unnamed(image)).report('Healthy', 'a', 'b', 'c').replicas()).toEqual({ a: 2, b: 2, c: 2 });
  expect(world.store(deployment({ replicas: 3 })).replicas()).toEqual({ a: 1, b: 1, c: 1 });
});

test('one that never named a count has one replica', () => {
  expect(Object.values(new World().store(unnamed('app:1')).store(placing(divided)).replicas())).toEqual([1]);
});
