import { withReport } from '@flotilla/store';
import { expect, test } from 'vitest';
import { observe } from './observe.ts';
import { resultOf } from './result.ts';

test.each([
  ['ReadOnly', undefined],
  ['ServerSideApply', 'seen'],
])('once a Work that was %s fails, the UID that counts as written by the hub is %s', async (strategy, uid) => {
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } };
  const before = { id: 'w', generation: 1, manifest, options: { strategy } };
  const step = { inspect: () => ({ health: { status: 'Healthy', reason: '' } }), attempts: { record: {} } };
  const observed = await observe({ step, work: before }, { metadata: { uid: 'seen' } });
  const reportOn = (work, outcome, lastReport) =>
    resultOf({ work, outcome: { reason: '', message: '', ...outcome }, lastReport, conflicts: 0 }, {}, 0, 0).report;

  const after = { ...before, generation: 2, options: {} };
  const report = reportOn(after, { state: 'Failed' }, reportOn(before, { state: 'Applied', observed }));
  expect(withReport(after, report, 0).memberUid).toBe(uid);
});
