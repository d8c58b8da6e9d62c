import { expect, test } from 'vitest';
import { withoutForbiddenNulls } from './nulls.ts';
import { Schema } from './schema.ts';

test('a null goes where the schema declares a field and does not make it nullable', () => {
  const item = { properties: { plain: { type: 'string' }, nullable: { type: 'string', nullable: true } } };
  const schema = Schema.ofCustom({ properties: { list: { items: item } } });
  expect(withoutForbiddenNulls({ list: [{ plain: null, nullable: null, unknown: null }] }, schema)).toEqual({
    list: [{ nullable: null, unknown: null }],
  });
});
