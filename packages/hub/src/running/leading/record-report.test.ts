import { Draft, MemoryTables, workKey } from '@flotilla/store';
import { expect, test } from 'vitest';
import { recordReport } from './record-report.ts';

const template = '["","ConfigMap","shop","a"]';

/** A Work after these reports, of which the nth is recorded at time n. */
function folded(reports, fields = {}) {
  const draft = new Draft(new MemoryTables());
  draft.put('works', { id: 'id', cluster: 'eu', template, templateUid: 'uid', generation: 2, options: {}, ...fields });
  const told = reports.flatMap(
    (report, now) =>
      recordReport(draft, 'eu', template, { workId: 'id', generation: 2, at: 0, message: 'why', ...report }, now)
        ?.report.state ?? [],
  );
  return { told, work: draft.get('works', workKey('eu', template)) };
}

const [applied, failed] = [{ state: 'Applied' }, { state: 'Failed' }];

test.each([
  ['a report delivered twice', [failed, failed], 'Failed', ['Failed']],
  ['a failure that happens again', [failed, { ...failed, at: 1 }], 'Failed', ['Failed', 'Failed']],
  ['a failure for another reason', [failed, { ...failed, message: 'new' }], 'Failed', ['Failed', 'Failed']],
  ['two generations applied', [{ ...applied, generation: 1 }, applied], 'Applied', ['Applied', 'Applied']],
  ['a late report of an older generation', [applied, { ...failed, generation: 1 }], 'Applied', ['Applied']],
  ["a predecessor's report", [{ ...applied, workId: 'earlier' }], undefined, []],
  ['a passing error', [{ state: 'Retrying' }], 'Retrying', ['Retrying']],
])('%s', (_, reports, state, outcomes) => {
  const { work, told } = folded(reports);
  expect([work.report?.state, told]).toEqual([state, outcomes]);
});

test.each([
  ['Removed', false],
  ['Left', false],
  ['Failed', true],
])('after %s, a Work that is being deleted stays: %s', (state, stays) => {
  const { work, told } = folded([{ state }], { tombstone: { applications: [] } });
  expect([work !== undefined, told]).toEqual([stays, [state]]);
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

const [degraded, waiting] = [{ ...applied, observed: { health: { status: 'Degraded' } } }, { state: 'Waiting' }];
const earlier = { first: { at: 0 } };

test.each([
  ['health that has changed and changed back', degraded, { ...degraded, earlier }, true],
  ['a wait that has ended and begun again', waiting, waiting, true],
  ['another try of the same wait', waiting, { ...waiting, earlier }, false],
])(
  'the other hubs, which may have read a report in between, are told only if they must be: %s',
  (_, first, again, isTold) => {
    expect(folded([first, again]).work.reportVersion > folded([first]).work.reportVersion).toBe(isTold);
  },
);
