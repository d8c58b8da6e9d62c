import { expect, test } from 'vitest';
import { eventLifeMs } from './event.ts';
import { foldEvents } from './fold.ts';

const occurrence = (reason, message, more = {}) => ({
  template: 't',
  templateUid: 'uid',
  reason,
  message,
  lastAt: 0,
  ...more,
});
const many = (reason, count, more = {}) =>
  Array.from({ length: count }, (_, n) => occurrence(reason, `${reason} ${n}`, more));

test('a repeat raises the count of its Event, but not of one on an earlier object of that name', () => {
  const { events: stored } = foldEvents([], many('Failed', 2), 0, 0);
  const again = [
    occurrence('Failed', 'Failed 0', { lastAt: 5 }),
    occurrence('Failed', 'Failed 1', { templateUid: 'new' }),
  ];
  const { events, changes } = foldEvents(stored, again, 5, 10);
  expect(events).toMatchObject([
    { id: stored[1].id, count: 1, version: 2 },
    { id: stored[0].id, count: 2, firstAt: 0, lastAt: 5, version: 11 },
    { templateUid: 'new', count: 1, version: 12 },
  ]);
  expect(changes).toEqual([
    { version: 11, before: stored[0], after: events[1] },
    { version: 12, after: events[2] },
  ]);
});

test("a template keeps its latest Events, and successes push out neither a failure nor another template's", () => {
  const others = [...many('Failed', 1), ...many('Applied', 1, { template: 'other', templateUid: 'other' })];
  const { events, changes } = foldEvents([], [...others, ...many('Applied', 100)], 0, 0);
  expect(events).toMatchObject([...others, ...many('Applied', 100).slice(60)]);
  expect(changes).toHaveLength(42);
});

test('an Event expires by its last repeat', () => {
  const { events: stored } = foldEvents(
    [],
    [...many('Failed', 2), occurrence('Failed', 'Failed 0', { lastAt: 2 })],
    2,
    0,
  );
  expect(foldEvents(stored, [], eventLifeMs + 1, 9)).toEqual({
    events: [stored[1]],
    changes: [{ version: 10, before: stored[0] }],
  });
});
