import { Draft, MemoryTables, workKey } from '@flotilla/store';
import { expect, test } from 'vitest';
import { eventLifeMs, expireEvents } from '../../status/events.ts';
import { recordReport } from './record-report.ts';

const template = '["","ConfigMap","shop","a"]';

/** A Work after these reports, of which the nth is recorded at time n. */
function folded(reports, fields = {}) {
  const draft = new Draft(new MemoryTables());
  draft.put('works', { id: 'id', cluster: 'eu', template, templateUid: 'uid', generation: 2, options: {}, ...fields });
  for (const [now, report] of reports.entries())
    recordReport(draft, 'eu', template, { workId: 'id', generation: 2, at: 0, message: 'why', ...report }, now);
  const events = () => draft.all('events').map(({ reason, count }) => `${reason} x${count}`);
  return { draft, events, work: draft.get('works', workKey('eu', template)) };
}

const [applied, failed] = [{ state: 'Applied' }, { state: 'Failed' }];

test.each([
  ['a report delivered twice', [failed, failed], 'Failed', ['Failed x1']],
  ['a failure that happens again', [failed, { ...failed, at: 1 }], 'Failed', ['Failed x2']],
  ['a failure for another reason', [failed, { ...failed, message: 'new' }], 'Failed', ['Failed x1', 'Failed x1']],
  ['two generations applied', [{ ...applied, generation: 1 }, applied], 'Applied', ['Applied x2']],
  ['a late report of an older generation', [applied, { ...failed, generation: 1 }], 'Applied', ['Applied x1']],
  ["a predecessor's report", [{ ...applied, workId: 'earlier' }], undefined, []],
  ['a passing error', [{ state: 'Retrying' }], 'Retrying', []],
])('%s', (_, reports, state, told) => {
  const { work, events } = folded(reports);
  expect([work.report?.state, events()]).toEqual([state, told]);
});

test.each([
  ['Removed', false],
  ['Left', false],
  ['Failed', true],
])('after %s, a Work that is being deleted stays: %s', (state, stays) => {
  const { work, events } = folded([{ state }], { tombstone: { applications: [] } });
  expect([work !== undefined, events()]).toEqual([stays, [`${state} x1`]]);
});

test('a template keeps only its latest events', () => {
  const { draft } = folded(Array.from({ length: 100 }, (_, n) => ({ ...failed, message: String(n) })));
  const times = draft.all('events').map(({ lastAt }) => lastAt);
  expect([times.length, Math.min(...times)]).toEqual([40, 60]);
});

test('an event expires by its last repeat', () => {
  const { draft, events } = folded([failed, applied, failed]);
  expireEvents(draft, eventLifeMs + 2);
  expect(events()).toEqual(['Failed x2']);
  expireEvents(draft, eventLifeMs + 3);
  expect(events()).toEqual([]);
});

test.each([
  ['an apply', [applied], {}, false],
  ['a failure', [failed, { ...failed, at: 1 }], {}, false],
  ['an apply that lets earlier dependencies go', [applied], { dependencies: { needs: [], former: ['old'] } }, true],
  ['news of a generation whose report the row keeps', [applied], { report: { ...failed, generation: 2 } }, true],
])("%s writes the Work's row only if it must", (_, reports, fields, isWritten) => {
  const { work } = folded(reports, fields);
  expect([work.report.state, work.version > 1]).toEqual([reports.at(-1).state, isWritten]);
});
