import { expect, test } from 'vitest';
import { assign as assignAt } from './assignment.ts';

const assign = (addresses, agents, last, now = 0) => assignAt(addresses, agents, last, now);
const running = (shares) => shares.filter(({ goneAt }) => goneAt === undefined);
const agent = (id, ...clusters) => ({ id, startedAt: 1, clusters });
const fleet = (count) => Array.from({ length: count }, (_, index) => `cluster${index}.id`);
const four = ['w', 'x', 'y', 'z'].map((id) => agent(id));

const holders = (shares) =>
  new Map(running(shares).flatMap(({ id, addresses }) => addresses.map((address) => [address, id])));
const loads = (shares) =>
  running(shares)
    .map(({ addresses }) => addresses.length)
    .sort((a, b) => a - b);
const byCluster = (shares) => Object.fromEntries(holders(shares));

/** `[from, to]` for each cluster that is in both assignments, with different agents. */
function moves(before, after) {
  const next = holders(after);
  return [...holders(before)].map(([address, id]) => [id, next.get(address) ?? id]).filter(([from, to]) => from !== to);
}

test.each([
  [2, [1, 1]],
  [3, [1, 2]],
  [1001, [500, 501]],
])('two agents share %i clusters evenly, whichever come first', (count, even) => {
  const [clusters, two] = [fleet(count), four.slice(0, 2)];
  const oneByOne = clusters.reduce((last, _, index) => assign(clusters.slice(0, index + 1), two, last), []);
  expect(loads(oneByOne)).toEqual(even);
  expect(loads(assign(clusters, two, assign(clusters, two.slice(1), [])))).toEqual(even);
  expect(assign(clusters.toReversed(), two.toReversed(), [])).toEqual(assign(clusters, two, []));
});

test("a cluster's join or leave moves no other, however uneven the rest is", () => {
  const before = assign(fleet(1000), four, []);
  const joined = assign(['a.id', ...fleet(1000)], four, before);
  expect([moves(before, joined), loads(joined)]).toEqual([[], [250, 250, 250, 251]]);

  const rest = before.slice(1).flatMap(({ addresses }) => addresses);
  const left = assign(rest, four, before);
  expect([moves(before, left), loads(left)]).toEqual([[], [0, 250, 250, 250]]);
  expect(loads(assign([...rest, 'a.id'], four, left))).toEqual([1, 250, 250, 250]);
});

test('one more agent takes its share, and nothing moves between the others', () => {
  const before = assign(fleet(1000), four, []);
  const after = assign(fleet(1000), [...four, agent('new')], before);
  expect(moves(before, after).map(([, to]) => to)).toEqual(Array(200).fill('new'));
  expect(loads(after)).toEqual(Array(5).fill(200));
});

test('agents that start together get even shares', () => {
  expect(loads(assign(fleet(1000), four, assign(fleet(1000), four.slice(2, 3), [])))).toEqual(Array(4).fill(250));
});

test('an agent that is gone gives up only its own, and if it was only late it gets the same back', () => {
  const before = assign(fleet(1000), four, []);
  const without = assign(fleet(1000), four.slice(1), before);
  expect(moves(before, without).map(([from]) => from)).toEqual(Array(250).fill('w'));
  expect(loads(without)).toEqual([333, 333, 334]);
  expect(moves(before, assign(fleet(1000), four, without))).toEqual([]);
});

test('agents that are late in turn all end with their own clusters', () => {
  const before = assign(fleet(1000), four, []);
  const present = ['xyz', 'yz', 'xyz', 'wxz', 'x', '', 'y', 'wxyz'].map((ids) =>
    four.filter(({ id }) => ids.includes(id)),
  );
  const after = present.reduce((last, agents) => assign(fleet(1000), agents, last), before);
  expect([moves(before, after), after.length]).toEqual([[], 4]);
});

test('an agent that has been gone for a minute is forgotten, and comes back as a new one', () => {
  const without = assign(fleet(1000), four.slice(1), assign(fleet(1000), four, []));
  expect(assign(fleet(1000), four.slice(1), without, 60_000).map(({ id }) => id)).toEqual(['x', 'y', 'z']);
  expect(loads(assign(fleet(1000), four, without, 60_000))).toEqual(Array(4).fill(250));
});

test('an agent for one cluster gets that one, and a cluster that none may serve is left out', () => {
  const [clusters, agents] = [
    ['a.1', 'b.1'],
    [agent('any'), agent('only', 'a')],
  ];
  const expected = { 'a.1': 'only', 'b.1': 'any' };
  expect(byCluster(assign(clusters, agents, []))).toEqual(expected);
  expect(byCluster(assign(clusters, agents, assign(clusters, [agent('any')], [])))).toEqual(expected);
  expect(byCluster(assign(clusters, agents, assign(['a.1'], agents, assign(['a.1'], [agent('any')], []))))).toEqual(
    expected,
  );
  expect(byCluster(assign(clusters, [agent('only', 'a')], []))).toEqual({ 'a.1': 'only' });
});

test('an agent that restarts under its ID with other limits loses what it may no longer serve', () => {
  const before = assign(['a.1', 'b.1'], [agent('x')], []);
  expect(byCluster(assign(['a.1', 'b.1'], [{ ...agent('x', 'b'), startedAt: 2 }], before))).toEqual({ 'b.1': 'x' });
});
