import { describeKey } from '@flotilla/core';
import { expect, test } from 'vitest';
import { Prerequisites } from '../dispatch/prerequisites.ts';
import { deployment, key, on, placing, policy, template, World } from '../world.fixture.ts';
import { referencesOf } from './references.ts';

const settings = template('settings');
const user = (name = 'web', needs = 'settings') => deployment({ name, volumes: [{ configMap: { name: needs } }] });
const bringing = (cluster, spec = {}) => placing(on(cluster), { propagateDeps: true, ...spec });
const running = (spec?) => new World().store(settings).store(user()).store(bringing('a', spec)).report('Healthy', 'a');

test('finds what a pod template names', () => {
  const manifest = deployment({
    serviceAccountName: 'runner',
    imagePullSecrets: [{ name: 'pull' }],
    initContainers: [{ envFrom: [{ configMapRef: { name: 'env' } }, { secretRef: { name: 'env' } }] }],
    containers: [{ env: [{ valueFrom: { secretKeyRef: { name: 'key' } } }, { value: 'plain' }] }],
    volumes: [
      { projected: { sources: [{ configMap: { name: 'projected' } }] } },
      { csi: { nodePublishSecretRef: { name: 'csi' } } },
      { persistentVolumeClaim: { claimName: 'data' } },
      { persistentVolumeClaim: { claimName: 'own' } },
    ],
  });
  manifest.spec.volumeClaimTemplates = [{ metadata: { name: 'own' } }];
  expect(referencesOf(manifest).map((found) => describeKey(found).replace('/shop', ''))).toEqual([
    'ConfigMap/env',
    'ConfigMap/projected',
    'PersistentVolumeClaim/data',
    'Secret/csi',
    'Secret/env',
    'Secret/key',
    'Secret/pull',
    'ServiceAccount/runner',
  ]);
  expect(referencesOf(deployment({ serviceAccountName: 'default' }))).toEqual([]);
});

test('a dependency arrives before its workload, and leaves after it', () => {
  const world = new World().store(settings).store(user()).store(bringing('a'));
  const blocker = (body) => {
    const work = world.work('a', body);
    return new Prerequisites(world.draft).blocking(work)?.template;
  };
  expect(blocker(user())).toBe(key(settings));
  world.report('Healthy', 'a').store(bringing('b')).report('Healthy', 'b');
  expect(blocker(settings)).toBe(key(user()));
  expect(world.clusters(settings)).toEqual(['b']);
});

test('it may come later, and goes with its last user', () => {
  const world = new World().store(user()).store(user('api')).store(bringing('a')).pass(1).store(settings);
  expect(world.remove(user()).report('Healthy', 'a').clusters(settings)).toEqual(['a']);
  expect(world.remove(user('api')).report('Healthy', 'a').objectsOn('a')).toEqual([]);
  expect(world.draft.all('bindings')).toEqual([]);
});

test('it stays until the member has taken the content that no longer names it', () => {
  const world = running().store(template('other')).store(user('web', 'other'));
  expect(world.objectsOn('a')).toEqual(['ConfigMap/other', 'ConfigMap/settings', 'Deployment/web']);
  expect(world.report('Healthy', 'a').objectsOn('a')).toEqual(['ConfigMap/other', 'Deployment/web']);
});

test("its own policy's clusters are added, and kept", () => {
  const world = running().store(policy('own', { clusterNames: ['a', 'c'] }));
  expect(world.store(bringing('b')).clusters(settings)).toEqual(['a', 'b', 'c']);
});

test("it stays when its user's policy is deleted", () => {
  expect(running().forget(bringing('a')).report('Healthy', 'a').clusters(settings)).toEqual(['a']);
});

test('it is left on the member if any user was', () => {
  const world = running().store(user('api')).pass(1).remove(user(), { orphan: true }).report('Healthy', 'a');
  expect(world.remove(user('api')).work('a', settings).tombstone.keep).toContain('Deployment/shop/web');
});

test('it is not removed by the change that makes a workload need it', () => {
  const world = new World()
    .store(settings)
    .store(policy('own', { clusterNames: ['a'] }))
    .pass(1);
  world
    .store(policy('own', { clusterNames: ['b'] }))
    .store(user())
    .store(bringing('a'));
  expect(world.work('a', settings)).toMatchObject({ generation: 1 });
});
