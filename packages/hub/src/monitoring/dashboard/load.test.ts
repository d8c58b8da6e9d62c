import { MemoryTables } from '@flotilla/store';
import { expect, test, vi } from 'vitest';
import { LoadHistory } from './load.ts';

const work = (generation, answered?) => ({
  cluster: 'a',
  template: 't',
  generation,
  report: answered && { generation: answered },
});
const change = (before, after) => ({ table: 'works', key: 'a/t', before, after });
const released = change(undefined, work(1));
const answered = change(work(1), work(1, 1));
const seriesAt = (history, seconds, depths = new Map()) => history.report(['a'], depths, seconds * 1000).series[0];

test('a burst within one step shows, and a backlog stays through quiet steps', () => {
  const history = new LoadHistory(new MemoryTables(), 0);
  history.follow([released, released, released], 5100);
  history.follow([answered], 5200);
  history.follow([answered, answered], 20_000);
  expect(seriesAt(history, 25)).toEqual({
    cluster: 'a',
    queued: 0,
    depth: [0, 3, 2, 2, 2, 0],
    answered: [0, 1, 0, 0, 2, 0],
  });
});

test('it starts from the Works that wait already, and a change of health is no answer', () => {
  const state = new MemoryTables();
  state.set('members', 'a', { name: 'a' });
  state.set('works', 'a/t', work(2, 1));
  state.set('works', 'a/u', { ...work(1, 1), template: 'u' });
  const history = new LoadHistory(state, 0);
  history.follow([change(work(1, 1), work(1, 1))], 1000);
  expect(seriesAt(history, 5)).toMatchObject({ depth: [1, 1], answered: [0, 0] });
});

test("it reads a cluster's Works only when first asked for it, and counts back from then", () => {
  const state = new MemoryTables();
  state.set('members', 'a', { name: 'a' });
  for (const template of ['t', 'u', 'v']) state.set('works', `a/${template}`, { ...work(1), template });
  const find = vi.spyOn(state, 'find');
  const history = new LoadHistory(state, 0);
  const answer = (template, now) => {
    state.set('works', `a/${template}`, { ...work(1, 1), template });
    history.follow([answered], now);
  };
  answer('t', 5000);
  expect(find).not.toHaveBeenCalled();
  expect(seriesAt(history, 10).depth).toEqual([3, 3, 2]);
  answer('u', 15_000);
  expect(seriesAt(history, 20).depth).toEqual([3, 3, 2, 2, 1]);
  expect(find).toHaveBeenCalledOnce();
});

test("the present depth is the queue's own", () => {
  const depths = new Map([['a', { works: 7, jobs: { active: 1 } }]]);
  expect(seriesAt(new LoadHistory(new MemoryTables(), 0), 5, depths)).toMatchObject({ queued: 7, jobs: { active: 1 } });
});

test('it keeps five minutes, and forgets a cluster that has left', () => {
  const history = new LoadHistory(new MemoryTables(), 0);
  history.follow([released, released, answered], 0);
  expect(seriesAt(history, 3600)).toMatchObject({ depth: Array(60).fill(1), answered: Array(60).fill(0) });
  history.follow([{ table: 'members', key: 'a', before: {} }, change(work(1), undefined)], 3600_000);
  expect(seriesAt(history, 3600).depth).toEqual(Array(60).fill(0));
});

test('a clock that is set back breaks nothing', () => {
  expect(seriesAt(new LoadHistory(new MemoryTables(), 60_000), 0).depth).toEqual([]);
});
