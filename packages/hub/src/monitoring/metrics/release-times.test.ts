import { MemoryTables, workKey } from '@flotilla/store';
import { expect, test } from 'vitest';
import { ReleaseTimes } from './release-times.ts';

test('the oldest queued Work is found, and one whose release was not seen counts from the start', () => {
  const [state, releases] = [new MemoryTables(), new ReleaseTimes(1000)];
  const put = (template, generation, answered, now) => {
    const key = workKey('a', template);
    const after = { cluster: 'a', template, generation, report: answered && { generation: answered } };
    const before = state.get('works', key);
    state.set('works', key, after);
    releases.follow({ before, after }, now);
    return after;
  };
  put('one', 1, undefined, 2000);
  put('two', 1, undefined, 3000);
  expect([releases.oldest(state, 'a', 2), releases.oldest(state, 'a', 3)]).toEqual([2000, 1000]);
  put('one', 2, undefined, 4000);
  expect(releases.oldest(state, 'a', 2)).toBe(3000);

  const applied = put('two', 1, 1, 5000);
  expect(releases.oldest(state, 'a', 1)).toBe(4000);
  expect([releases.finish(applied), releases.finish(applied)]).toEqual([3000, undefined]);
  expect(releases.oldest(state, 'a', 0)).toBeUndefined();
});
