import { builtInKinds, kindDefinedBy } from '@flotilla/core';
import { expect, test } from 'vitest';
import { documentV3 } from './v3.ts';

const documentOf = (material) =>
  JSON.parse(JSON.stringify(documentV3({ version: 'v1', crds: [], published: [], ...material })));

test('every reference in the document of every built-in kind leads somewhere', () => {
  for (const kind of builtInKinds) {
    const document = documentOf({ kinds: [kind], version: kind.versions[0] });
    const names = [...JSON.stringify(document).matchAll(/"#\/components\/schemas\/([^"]+)"/g)].map(([, name]) => name);
    expect(names.length).toBeGreaterThan(1);
    expect(names.filter((name) => !document.components.schemas[name])).toEqual([]);
    expect(JSON.stringify(document)).not.toContain('The hub has no schema');
  }
});

test("what is malformed in a CRD's schema is left out", () => {
  const spec = {
    type: 'objekt',
    required: true,
    description: 7,
    $ref: 'nowhere',
    properties: { list: { type: 'array', items: 3 } },
  };
  const versions = [
    { name: 'v1', served: true, schema: { openAPIV3Schema: { type: 'object', properties: { spec } } } },
  ];
  const crd = { spec: { group: 'example.com', names: { kind: 'Widget', plural: 'widgets' }, versions } };
  const { schemas } = documentOf({ kinds: [kindDefinedBy(crd)], crds: [crd] }).components;
  expect(schemas['com.example.v1.Widget'].properties.spec).toEqual({
    properties: { list: { type: 'array', items: {} } },
  });
});

test('a member adds words and fields, but does not change how a built-in list merges', () => {
  const containers = { description: 'Its words', type: 'string', 'x-kubernetes-patch-merge-key': 'image' };
  const published = [{ 'io.k8s.api.core.v1.PodSpec': { properties: { containers, next: { type: 'boolean' } } } }];
  const { schemas } = documentOf({ kinds: builtInKinds.filter(({ kind }) => kind === 'Pod'), published }).components;
  expect(schemas['io.k8s.api.core.v1.PodSpec'].properties).toMatchObject({
    containers: { description: 'Its words', type: 'array', 'x-kubernetes-patch-merge-key': 'name' },
    next: { type: 'boolean' },
  });
});
