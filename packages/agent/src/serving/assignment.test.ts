import { expect, test } from 'vitest';
import { assign } from './assignment.ts';

const agent = (id, ...clusters) => ({ id, clusters });

test('clusters are shared evenly, and every agent works out the same shares', () => {
  const clusters = Array.from({ length: 10 }, (_, index) => `cluster${index}`);
  const agents = ['x', 'y', 'z'].map((id) => agent(id));
  const assignment = assign(clusters, agents);
  const loads = agents.map(({ id }) => [...assignment.values()].filter((holder) => holder === id).length);
  expect(loads.sort((a, b) => a - b)).toEqual([3, 3, 4]);
  expect(assign(clusters.toReversed(), agents.toReversed())).toEqual(assignment);
});

test('an agent for one cluster gets that one, and a cluster that none may serve is left out', () => {
  expect(Object.fromEntries(assign(['a', 'b'], [agent('any'), agent('only', 'a')]))).toEqual({ a: 'only', b: 'any' });
  expect(Object.fromEntries(assign(['a', 'b'], [agent('only', 'a')]))).toEqual({ a: 'only' });
});
