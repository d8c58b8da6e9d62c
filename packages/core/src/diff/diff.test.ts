import { expect, test } from 'vitest';
import { parseJson, stringifyJson } from '../json/text.ts';
import { lastAppliedAnnotation } from '../templates/origin.ts';
import { diffResources } from './diff.ts';

const object = (kind, rest, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'x', ...metadata },
  ...rest,
});
const specs = (before, after) => diffResources(object('Pod', { spec: before }), object('Pod', { spec: after }));

test('names added, changed and removed fields, and list items by their keys', () => {
  const app = { name: 'app', image: 'a:1' };
  expect(
    specs({ old: 1, containers: [app] }, { big: 2n ** 63n, containers: [{ name: 'first' }, { ...app, image: 'a:2' }] }),
  ).toEqual([
    { field: 'spec.old', before: 1 },
    { field: 'spec.containers[name=app].image', before: 'a:1', after: 'a:2' },
    { field: 'spec.containers[name=first]', after: { name: 'first' } },
    { field: 'spec.big', after: 2n ** 63n },
  ]);
});

test('an inserted item is one change, and a new order is not hidden', () => {
  expect(specs({ args: ['a', 'c'] }, { args: ['a', 'b', 'c'] })).toEqual([{ field: 'spec.args[1]', after: 'b' }]);
  expect(specs({ env: [{ name: 'a' }, { name: 'b' }] }, { env: [{ name: 'b' }, { name: 'a' }] })).toHaveLength(2);
});

test("users' keys are only keys", () => {
  expect(specs({}, parseJson('{"__proto__":1,"constructor":2}')).map(({ field }) => field)).toEqual([
    'spec.__proto__',
    'spec.constructor',
  ]);
});

test("a Secret's changed values show as changed, and nowhere as they are", () => {
  const secret = (text) =>
    object(
      'Secret',
      { data: { same: 'aGlkZGVu', key: btoa(text) }, stringData: { plain: text } },
      { annotations: { [lastAppliedAnnotation]: text } },
    );
  expect(diffResources(secret('hidden-1'), secret('hidden-2'))).toEqual(
    [`metadata.annotations[${lastAppliedAnnotation}]`, 'data.key', 'stringData.plain'].map((field) => ({
      field,
      before: '***',
      after: '***',
    })),
  );
  expect(stringifyJson(diffResources(undefined, secret('hidden')))).not.toMatch(/hidden|aGlkZGVu/);
});

test('so do the values of an override that may be for a Secret', () => {
  const policy = (kind, value) => {
    const plaintext = [
      { path: '/stringData', value: [{ name: value }] },
      { path: '/spec/replicas', value: value.length },
    ];
    const overriders = { plaintext, fieldOverrider: [{ json: [{ value }] }] };
    return object('OverridePolicy', {
      spec: { resourceSelectors: kind && [{ kind }], overrideRules: [{ overriders }] },
    });
  };
  for (const kinds of [['Secret', 'Secret'], [], ['Secret', 'ConfigMap']]) {
    const changes = diffResources(policy(kinds[0], 'hidden'), policy(kinds[1], 'hidden-2'));
    expect(changes.slice(-3).map(({ after }) => after)).toEqual(['***', 8, '***']);
    expect(stringifyJson(changes)).not.toContain('hidden');
  }
  expect(stringifyJson(diffResources(undefined, policy('ConfigMap', 'shown')))).toContain('shown');
});
