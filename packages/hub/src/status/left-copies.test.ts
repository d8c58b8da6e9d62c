import { Draft, MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { endWork, expireLeftCopies, forgetLeftCopiesOn, leftBehind, leftCopyLifeMs } from './left-copies.ts';

const template = '["","ConfigMap","shop","a"]';

function fleet() {
  const draft = new Draft(new MemoryTables());
  const start = (cluster) => draft.put('works', { cluster, template, tombstone: { applications: ['shop'] } });
  const end = (cluster, state, now = 0) => endWork(draft, start(cluster), { state, message: 'it is protected' }, now);
  return { draft, start, end, left: () => leftBehind(draft, template).map(({ cluster }) => cluster) };
}

test('a copy is remembered on every cluster where it was left', () => {
  const { draft, end, left } = fleet();
  const clusters = Array.from({ length: 100 }, (_, at) => `c${at}`);
  for (const cluster of clusters) end(cluster, 'Left');
  end('other', 'Removed');
  expect([left(), draft.all('works')]).toEqual([clusters, []]);
  expect(leftBehind(draft, template)[0]).toMatchObject({
    applications: ['shop'],
    message: 'Left on cluster c0, because it is protected',
  });
});

test('a later Work, a removal, the loss of the cluster and an hour each end that', () => {
  const { draft, start, end, left } = fleet();
  for (const cluster of ['wanted', 'removed', 'unjoined', 'recent']) end(cluster, 'Left', 1);
  end('old', 'Left', 0);
  start('wanted');
  end('removed', 'Removed');
  forgetLeftCopiesOn(draft, 'unjoined');
  expireLeftCopies(draft, leftCopyLifeMs + 1);
  expect(left()).toEqual(['recent']);
});
