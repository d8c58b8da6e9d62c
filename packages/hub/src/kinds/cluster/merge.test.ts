import { draining, formatTaint, taintKeys, taintsOf, uncordoned, withTaints } from '@flotilla/core';
import { expect, test } from 'vitest';
import { clusterAfter } from './merge.ts';

const cluster = (labels, ...keys) =>
  withTaints(
    { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', metadata: { name: 'eu-1', labels } },
    keys.map((key) => ({ key, effect: 'NoSchedule' })),
  );
const read = { uid: 'uid', readFromServer: true, resourceVersion: '5' };
const write = (stored, writer, admitted) => clusterAfter(writer, { ...stored, uid: 'uid', version: 5 }, admitted);
const edit = (stored, body) => write(stored, { manager: 'flotilla' }, { ...read, body });
const apply = (stored, body, more = {}) => write(stored, { manager: 'flotilla', atomic: true }, { body, ...more });
const keysOf = ({ body }) => taintsOf(body).map(({ key }) => key);
const closed = [taintKeys.cordoned, taintKeys.draining];

test.each([
  ['flotilla apply', { manager: 'flotilla', atomic: true }, {}],
  ['an apply of what was just read', { manager: 'flotilla', atomic: true }, read],
  ['kubectl apply', { manager: 'kubectl-client-side-apply' }, read],
  ['a server-side apply', { manager: 'kubectl' }, { ...read, managers: { after: [] } }],
  ['kubectl replace', { manager: 'kubectl-replace' }, { uid: 'uid', readFromServer: false }],
])('%s keeps a cordon and a drain', (_, writer, admitted) => {
  const stored = { body: draining(cluster({}, 'old')) };
  expect(keysOf(write(stored, writer, { ...admitted, body: cluster({}, 'new') }))).toEqual([...closed, 'new']);
});

test('an edit lifts them', () => {
  const stored = { body: draining(cluster({})) };
  expect(keysOf(edit(stored, uncordoned(stored.body)))).toEqual([]);
});

test('a manifest keeps what an edit has set, until it has named that itself', () => {
  const edited = edit(
    { body: cluster({ env: 'prod', old: '' }) },
    cluster({ env: 'prod', old: '', canary: '' }, 'gpu'),
  );
  const applied = apply(edited, cluster({ env: 'prod' }));
  expect([applied.body.metadata.labels, taintsOf(applied.body).map(formatTaint)]).toEqual([
    { env: 'prod', canary: '' },
    ['gpu:NoSchedule'],
  ]);
  expect(apply(applied, cluster({ env: 'prod' }))).toEqual(applied);
  const named = apply(applied, cluster({ env: 'prod', canary: '' }, 'gpu'));
  expect(apply(named, cluster({ env: 'prod' })).body).toEqual(cluster({ env: 'prod' }));
});

test('a copy that was just read can drop a label, and a stale one cannot', () => {
  const edited = edit({ body: cluster({}) }, cluster({ canary: '' }));
  expect(apply(edited, cluster({}), read).body.metadata.labels).toEqual({});
  expect(apply(edited, cluster({}), { ...read, resourceVersion: '4' }).body.metadata.labels).toEqual({ canary: '' });
});
