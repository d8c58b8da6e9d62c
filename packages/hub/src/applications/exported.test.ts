import { addRows, imageOf } from '@flotilla/store';
import { expect, test } from 'vitest';
import { exportObjects } from '../inspecting/export.ts';
import { env, namespace, password, policy, selecting, settings, Shop, web } from './shop.fixture.ts';

const own = policy('notes', 'PropagationPolicy', {
  resourceSelectors: [{ ...selecting(settings())[0], name: 'notes' }],
  placement: { clusterAffinity: env('prod') },
});

/** Has two applications that differ, two that share, one that is rendered for each cluster, and an object in none. */
function mixed() {
  const shop = Shop.running();
  for (const app of ['one', 'two']) shop.apply(app, [settings('shared', 'notes'), own]);
  const renderFor = (cluster) => ({
    target: 'all',
    clusters: [cluster],
    objects: [password(cluster), settings('equal', 'chart')],
  });
  shop.render(['eu', 'us'].map(renderFor), { app: 'chart' });
  shop.apply(undefined, [settings('alone', 'alone')]);
  return shop.settle();
}

const exported = (shop) => exportObjects(shop.state, { includeSecrets: true }).objects;
const rowsOf = ({ state }) =>
  Object.fromEntries(
    state
      .all('objects')
      .map(({ key, applications, places, implicit, variants }) => [
        key,
        [applications, places, implicit, variants?.map(({ name }) => name)],
      ]),
  );

test('an export gives another hub the same fleet, with the same applications', () => {
  const [first, second] = [mixed(), new Shop()];
  second.apply(undefined, exported(first).toReversed());
  expect(second.released()).toEqual(first.released());
  expect([rowsOf(second), exported(second)]).toEqual([rowsOf(first), exported(first)]);
  expect(second.sentBy(() => second.apply('staging', [web('s2')], { to: 'env=staging' }))).toEqual(['dev Deployment']);
});

test('an export changes nothing on its own hub, and has an object with one content as it was written', () => {
  const shop = mixed();
  const objects = exported(shop);
  expect(objects).toEqual(expect.arrayContaining([namespace, settings('same'), settings('shared', 'notes')]));
  shop.changes.length = 0;
  expect(new Set(shop.apply(undefined, objects).objects.map(({ outcome }) => outcome))).toEqual(new Set(['unchanged']));
  expect(shop.changes).toEqual([]);
});

test('an export withholds every variant of a Secret, and the rest can be applied', () => {
  const [first, second] = [mixed(), new Shop()];
  const { objects, withheld } = exportObjects(first.state, {});
  expect([withheld.map(({ name }) => name), objects.filter(({ kind }) => kind === 'Secret')]).toEqual([
    ['password'],
    [],
  ]);
  second.apply(undefined, objects);
  expect(second.given(web())).toEqual(first.given(web()));
});

test('an exported variant is never taken for the whole object, and a problem names its place', () => {
  const objects = exported(mixed());
  const index = objects.findLastIndex(({ kind }) => kind === 'Deployment');
  const marked = (text) => ({
    ...web('v1'),
    metadata: { ...web().metadata, annotations: { 'flotilla.dev/exported-variant': text } },
  });
  const shop = new Shop();
  expect(() => shop.apply('all', objects)).toThrow('marks one variant in an export');
  expect(() => shop.kubectl((writer) => writer.admit(objects[index], 'shop'))).toThrow(
    'marks one variant in an export',
  );
  expect(() => shop.apply(undefined, [marked('prod')])).toThrow('is not as flotilla export wrote it');
  expect(() => shop.apply(undefined, [...objects, objects[index]])).toThrow(
    expect.objectContaining({
      problems: [expect.objectContaining({ index: objects.length }), expect.objectContaining({ index })],
    }),
  );
});

test("a backup's rows have every variant and render", () => {
  const [first, second] = [mixed(), new Shop({})];
  addRows(second.state, JSON.parse(JSON.stringify([...imageOf(first.state)])));
  second.state.version = first.state.version;
  second.schedule();
  expect(exported(second)).toEqual(exported(first));
});
