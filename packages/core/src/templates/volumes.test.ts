import { expect, test } from 'vitest';
import { lastAppliedAnnotation } from './origin.ts';
import { withoutVolumeBinding } from './volumes.ts';

const provisioned = 'pvc-0b9d1c3e-7a51-4f0e-9c55-2f6f4f7c1a10';
const completed = { 'pv.kubernetes.io/bind-completed': 'yes' };
const claim = (volumeName, annotations, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data', annotations, ...metadata },
  spec: { volumeName, storageClassName: 'gp3', accessModes: ['ReadWriteOnce'] },
});
const fieldsOf = (object) => Object.keys(withoutVolumeBinding(object).spec);

test('a bound claim loses what its cluster gave it, and keeps the rest', () => {
  const annotations = { ...completed, 'pv.kubernetes.io/bound-by-controller': 'yes', note: 'ours' };
  const finalizers = ['kubernetes.io/pvc-protection', 'example.com/backup'];
  const { metadata, spec } = withoutVolumeBinding(claim('disk-7', annotations, { finalizers }));
  expect(metadata).toEqual({ name: 'data', annotations: { note: 'ours' }, finalizers: ['example.com/backup'] });
  expect(spec).toEqual({ storageClassName: 'gp3', accessModes: ['ReadWriteOnce'] });
});

test('a volume or a class that someone chose stays', () => {
  const applied = (spec) => ({ ...completed, [lastAppliedAnnotation]: JSON.stringify({ spec }) });
  const managedFields = [{ manager: 'helm', fieldsV1: { 'f:spec': { 'f:volumeName': {} } } }];
  expect(fieldsOf(claim('nfs-1', completed))).toEqual(['volumeName', 'storageClassName', 'accessModes']);
  expect(fieldsOf(claim(provisioned, completed))).toEqual(['storageClassName', 'accessModes']);
  expect(fieldsOf(claim(provisioned, applied({ volumeName: provisioned })))).toEqual(['volumeName', 'accessModes']);
  expect(fieldsOf(claim(provisioned, completed, { managedFields }))).toEqual(['volumeName', 'accessModes']);
});

test('a claim that was never bound stays as it is written', () => {
  const written = claim(provisioned, { 'volume.beta.kubernetes.io/storage-class': 'slow' });
  expect(withoutVolumeBinding(written)).toBe(written);
});

test('a volume stays reserved for the name of its claim, and not for its UID', () => {
  const claimRef = { namespace: 'shop', name: 'data' };
  const spec = { claimRef: { ...claimRef, uid: 'elsewhere', resourceVersion: '7' } };
  const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' }, spec };
  expect(withoutVolumeBinding(volume).spec).toEqual({ claimRef });
});
