import { expect, test } from 'vitest';
import { WorkQueue } from './work-queue.ts';

function drained(backlog) {
  const keys = [];
  for (let key; (key = backlog.take());) keys.push(key);
  return keys;
}

test('a key waits at most once, and one batch goes in its order', () => {
  const backlog = new WorkQueue();
  backlog.promote(['a', 'b', 'a', 'c']);
  backlog.add(['b']);
  expect(drained(backlog)).toEqual(['a', 'b', 'c']);
  backlog.add(['b']);
  expect(drained(backlog)).toEqual(['b']);
});

test.each(['new', 'key-5000'])('an edit of %s is among the next two, amid 10,000 keys', (edited) => {
  const backlog = new WorkQueue();
  for (let batch = 0; batch < 100; batch++) {
    if (batch === 90) backlog.promote([edited]);
    backlog.promote(Array.from({ length: 100 }, (_, index) => `key-${batch * 100 + index}`));
  }
  const keys = drained(backlog);
  expect(keys.slice(0, 2)).toContain(edited);
  expect(keys).toHaveLength(edited === 'new' ? 10_001 : 10_000);
});

test('edits that never stop do not starve older keys', () => {
  const backlog = new WorkQueue();
  backlog.promote(['a', 'b', 'c']);
  const taken = Array.from({ length: 6 }, (_, index) => {
    backlog.promote([`edit-${index}`]);
    return backlog.take();
  });
  expect(taken).toEqual(expect.arrayContaining(['a', 'b', 'c']));
});

test('keys that are edited again and again keep their first place too', () => {
  const backlog = new WorkQueue();
  const taken = Array.from({ length: 8 }, () => {
    backlog.promote(['a', 'b', 'c', 'd']);
    return backlog.take();
  });
  expect(taken).toEqual(expect.arrayContaining(['a', 'b', 'c', 'd']));
});

test('changes on the member do not bury an edit', () => {
  const backlog = new WorkQueue();
  backlog.promote(Array.from({ length: 100 }, (_, index) => `key-${index}`));
  backlog.promote(['edit']);
  for (const key of ['status-0', 'status-1']) backlog.add([key]);
  expect([backlog.take(), backlog.take()]).toContain('edit');
});
