import { expect, test } from 'vitest';
import { withoutForbiddenNulls } from './nulls.ts';
import { Schema } from './schema.ts';

test('a manifest with a map for a list, or a list for a map, does not change the schema for other manifests', () => {
  const entry = { properties: { name: { type: 'string' } } };
  const schema = Schema.ofCustom({ properties: { list: { items: entry }, map: { additionalProperties: entry } } });
  withoutForbiddenNulls({ list: { name: 'a' }, map: [{ name: 'a' }] }, schema);

  const sound = { list: [{ name: null }], map: { a: { name: null } } };
  expect(withoutForbiddenNulls(sound, schema)).toEqual({ list: [{}], map: { a: {} } });
});
