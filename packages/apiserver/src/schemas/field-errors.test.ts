import { formatPath } from '@flotilla/core';
import { expect, test } from 'vitest';
import { builtInDefinition } from './definition.ts';
import { fieldErrorsIn } from './field-errors.ts';

const told = (mistakes) => mistakes.map(({ path, message }) => `${formatPath(path)}: ${message ?? 'unknown'}`);
const inBuiltIn = (group, kind, object) =>
  told(fieldErrorsIn(object, builtInDefinition({ group, kind, version: 'v1' })));
const inContainer = (container) =>
  inBuiltIn('', 'Pod', { spec: { containers: [container] } }).map((line) => line.replace('spec.containers[0].', ''));
const inCustom = (schema, spec) =>
  told(fieldErrorsIn({ spec }, { root: { type: 'object', properties: { spec: schema } }, types: {} }));

const preserve = { 'x-kubernetes-preserve-unknown-fields': true };
const size = { size: { type: 'integer' } };

test.each([
  [{ name: 'a', env: null, args: [null], resources: { limits: { cpu: 0.5, memory: '1Gi' } } }, []],
  [{ livenessProbe: { httpGet: { port: 'http' } }, startupProbe: { tcpSocket: { port: 80 } } }, []],
  [{ securityContext: { runAsUser: 2n ** 60n } }, []],
  [{ Image: 'a', constructor: 1 }, ['Image: unknown', 'constructor: unknown']],
  [{ imagee: null }, ['imagee: unknown']],
  [{ args: [1] }, ['args[0]: must be a string, but reads as a number; put it in quotes']],
  [{ args: 'a' }, ['args: must be a list, but reads as a string']],
  [{ env: { a: 'b' } }, ['env: must be a list, but is a map']],
  [{ tty: 'true' }, ['tty: must be true or false, but reads as a string; take off the quotes']],
  [{ ports: [{ containerPort: 1.5 }] }, ['ports[0].containerPort: must be a whole number, but reads as a number']],
  [{ resources: { limits: { cpu: [] } } }, ['resources.limits.cpu: must be a string or a number, but is a list']],
])('a container, case %#', (container, expected) => {
  expect(inContainer(container)).toEqual(expected);
});

test('a type that holds any JSON takes any field', () => {
  expect(inBuiltIn('apps', 'ControllerRevision', { data: { any: { thing: 1 } } })).toEqual([]);
  const openAPIV3Schema = {
    default: { a: [1] },
    items: { type: 'string' },
    additionalProperties: false,
    tpye: 'object',
  };
  expect(
    inBuiltIn('apiextensions.k8s.io', 'CustomResourceDefinition', {
      spec: { versions: [{ schema: { openAPIV3Schema } }] },
    }),
  ).toEqual(['spec.versions[0].schema.openAPIV3Schema.tpye: unknown']);
});

test.each([
  ['an object without fields', { type: 'object' }, { a: 1 }, ['spec.a: unknown']],
  ['preserved fields', { type: 'object', ...preserve }, { a: { b: 1 } }, []],
  [
    'a named field beside preserved ones',
    { type: 'object', ...preserve, properties: { known: { type: 'object', properties: size } } },
    { a: 1, known: { b: 1 } },
    ['spec.known.b: unknown'],
  ],
  ['the items of a preserved list', { type: 'array', ...preserve, items: { type: 'object' } }, [{ a: 1 }], []],
  ['any value', preserve, [1, { a: 'b' }], []],
  [
    'a map',
    { type: 'object', additionalProperties: { type: 'object', properties: size } },
    { a: { size: 1 }, b: { sise: 1 } },
    ['spec.b.sise: unknown'],
  ],
  ['a map of anything', { type: 'object', additionalProperties: true }, { a: { b: 1 } }, []],
  [
    'an int-or-string',
    { type: 'array', items: { 'x-kubernetes-int-or-string': true } },
    [1, '5%', {}],
    ['spec[2]: must be a whole number or a string, but is a map'],
  ],
  [
    'an embedded resource',
    { type: 'object', 'x-kubernetes-embedded-resource': true, properties: size },
    { apiVersion: 'v1', kind: 'Any', metadata: { name: 'a', lables: {} }, size: 1, other: 1 },
    ['spec.metadata.lables: unknown', 'spec.other: unknown'],
  ],
  ['a malformed schema', { type: 7, properties: [], items: 'x' }, 'text', []],
])('a custom resource with %s', (_, schema, spec, expected) => {
  expect(inCustom(schema, spec)).toEqual(expected);
});

test('no more than a hundred are listed', () => {
  expect(inContainer({ args: Array(5000).fill(1) })).toHaveLength(100);
});

test('deep nesting does not exhaust the stack', () => {
  let openAPIV3Schema = {};
  for (let depth = 0; depth < 50_000; depth++) openAPIV3Schema = { not: openAPIV3Schema };
  const crd = { spec: { versions: [{ schema: { openAPIV3Schema } }] } };
  expect(inBuiltIn('apiextensions.k8s.io', 'CustomResourceDefinition', crd)).toEqual([]);
});
