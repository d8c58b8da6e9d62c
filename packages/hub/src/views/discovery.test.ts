import { builtInKinds, keyOf, refOf } from '@flotilla/core';
import { Draft, MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { KindRegistry } from '../kinds/registry.ts';
import { kindsForHelm } from './discovery.ts';

const kindOf = (group, kind, ...versions) => ({ group, kind, plural: `${kind.toLowerCase()}s`, versions });
const route = kindOf('route.openshift.io', 'Route', 'v1');
const named = (apiVersion, kind, rest, annotations) => ({
  apiVersion,
  kind,
  metadata: { name: 'a', annotations },
  ...rest,
});

function seenByHelm(members, objects = []) {
  const draft = new Draft(new MemoryTables());
  members.forEach((kinds, at) => draft.put('discoveries', { hash: `${at}`, kinds }));
  for (const body of objects) draft.put('objects', { key: keyOf(refOf(body)), body, plural: 'routes' });
  return kindsForHelm(new KindRegistry(draft).all(), draft).flatMap(({ kind, versions }) =>
    versions.map((version) => `${kind}/${version}`),
  );
}

test("Kubernetes's own kinds are listed in the versions that all members serve, and custom kinds if any does", () => {
  const scalers = (...versions) => kindOf('autoscaling', 'HorizontalPodAutoscaler', ...versions);
  const seen = seenByHelm([[scalers('v2', 'v1'), kindOf('example.com', 'Widget', 'v1')], [scalers('v1')]]);
  expect(seen).toEqual(expect.arrayContaining(['HorizontalPodAutoscaler/v1', 'Widget/v1', 'Cluster/v1alpha1']));
  expect(seen).not.toContain('HorizontalPodAutoscaler/v2');
  expect(seenByHelm([])).toContain('HorizontalPodAutoscaler/v2');
});

test("a platform's kind is listed only if all serve it, the hub defines it, or a release has an object of it", () => {
  const mixed = [[...builtInKinds, route], builtInKinds];
  const spec = { group: route.group, names: route, versions: [{ name: 'v1', served: true }] };
  const crd = named('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { spec });
  const object = (annotations) => named('route.openshift.io/v1', 'Route', {}, annotations);
  expect(seenByHelm(mixed, [object()])).not.toContain('Route/v1');
  expect(seenByHelm([[route], [route]])).toContain('Route/v1');
  expect(seenByHelm(mixed, [crd])).toContain('Route/v1');
  expect(seenByHelm(mixed, [object({ 'meta.helm.sh/release-name': 'shop' })])).toContain('Route/v1');
});
