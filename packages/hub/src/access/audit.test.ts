import { Draft, MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { auditEntry, readAudit, recordEntry } from './audit.ts';

const caller = { name: 'team' };
const object = { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'x' };

test('a read of the (simulated) log merges the outcomes, filters them, and stops at its limit', async () => {
  const draft = new Draft(new MemoryTables());
  const record = (outcome, action, objects = []) =>
    recordEntry(draft, auditEntry({ caller, action }, { outcome, objects }));
  record('refused', 'patch');
  record('done', 'apply', Array(60).fill(object));
  record('refused', 'join');
  record('done', 'delete');
  let reads = 0;
  const log = {
    *newestFirst(outcome) {
      for (const one of draft.auditRecords.toReversed()) if (one.entry.outcome === outcome) yield (reads++, one);
    },
  };
  const actions = async (request, now = Date.now()) => (await readAudit(log, request, now)).map(({ action }) => action);

  expect([await actions({ limit: 1 }), reads]).toEqual([['delete'], 2]);
  expect(await actions({})).toEqual(['patch', 'apply', 'join', 'delete']);
  expect(await actions({ outcome: 'refused', action: 'at' })).toEqual(['patch']);
  expect(await actions({ sinceSeconds: 60 }, Date.now() + 61_000)).toEqual([]);
  const [change, ...rest] = await readAudit(log, { namespace: 'shop', object: 'configmap/x' }, Date.now());
  expect([change.objects.length, change.omitted, rest]).toEqual([50, 10, []]);
});
