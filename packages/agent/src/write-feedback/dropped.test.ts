import { Schema } from '@flotilla/core';
import { expect, test } from 'vitest';
import { droppedAmong } from './dropped.ts';

const spec = { properties: { gated: { type: 'boolean', 'x-gated': true }, plain: { type: 'boolean' } } };
const schema = Schema.ofBuiltIn({ Thing: { properties: { spec } } }, 'Thing');
const dropped = (wanted, actual) =>
  droppedAmong([{ path: ['spec'], wanted, actual }], { group: '', kind: 'Service' }, schema).map(({ field }) => field);

test.each([
  [{ size: 1 }, {}, 'spec.size'],
  [{ gated: false }, {}, 'spec.gated'],
  [{ policy: { name: 'a', on: false } }, {}, 'spec.policy'],
  [{ list: [{ key: 'a', more: 'b' }] }, { list: [{ key: 'injected', more: 'c' }, { key: 'a' }] }, 'spec.list[0].more'],
])('%j that becomes %j has lost %s', (wanted, actual, field) => expect(dropped(wanted, actual)).toEqual([field]));

test.each([
  [{ plain: false, size: 0, name: '', none: null, list: [], map: { inner: { on: false } } }, {}],
  [{ image: 'a' }, { image: 'mirror/a', added: 1 }],
  [{ list: [{ key: 'a', more: 'b' }] }, { list: [{ key: 'injected' }, { key: 'a', more: 'b' }] }],
  [{ list: [{ key: 'a', more: 'b' }] }, { list: [{ key: 'rewritten' }] }],
  [{ externalTrafficPolicy: 'Local' }, {}],
  [{ template: { annotations: { 'pod.alpha.kubernetes.io/init-containers': '[]' } } }, { template: {} }],
])('%j that becomes %j has lost nothing', (wanted, actual) => expect(dropped(wanted, actual)).toEqual([]));
