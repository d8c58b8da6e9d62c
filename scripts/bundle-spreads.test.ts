import { expect, test } from 'vitest';
import { withoutLeadingSpreads } from './bundle-spreads.ts';

test('only an object that begins with a spread is rewritten', () => {
  const untouched = "const é = '😀{...a}', { ...rest } = { b, ...a }, list = [...a];";
  expect(withoutLeadingSpreads(`${untouched} f({ ...{ ...a }, b }, {...b});`)).toBe(
    `${untouched} f({ ...null,...{ ...null,...a }, b }, {...null,...b});`,
  );
});
