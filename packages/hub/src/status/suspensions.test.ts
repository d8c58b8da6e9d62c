import { expect, test } from 'vitest';
import { withLastFailure } from './suspensions.ts';

const suspended = { generation: 3, state: 'Waiting', reason: 'Suspended', message: 'It is suspended', at: 20 };
const refused = { generation: 2, state: 'Failed', reason: 'Invalid', message: 'bad key', at: 10 };

test('a failure outlasts the reports of a suspension, and the older copy does not make it healthy', () => {
  const kept = withLastFailure(suspended, refused);
  const message = 'It is suspended. Its last try had failed: bad key';
  expect(kept).toMatchObject({ state: 'Waiting', message, observed: { health: { status: 'Degraded' } } });
  const observed = { health: { status: 'Healthy' }, drift: [{ field: 'data.x' }] };
  expect(withLastFailure({ ...suspended, observed }, kept)).toMatchObject({
    message,
    observed: { health: { status: 'Degraded', reason: 'bad key' }, drift: observed.drift },
  });
});

test.each([
  ['is about earlier content', suspended, { ...refused, generation: 1 }],
  ['was a success', suspended, { ...refused, state: 'Applied', reason: 'Applied' }],
  ['is followed by a real try', { ...suspended, state: 'Applied', reason: 'Applied' }, refused],
])('the last report is dropped if it %s', (_, report, last) => {
  expect(withLastFailure(report, last)).toBe(report);
});
