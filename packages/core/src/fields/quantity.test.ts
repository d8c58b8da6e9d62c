import { expect, test } from 'vitest';
import { parseQuantity } from './quantity.ts';

test.each([
  ['1', 10n ** 9n],
  ['1000m', 10n ** 9n],
  ['.5', 5n * 10n ** 8n],
  ['-1.5k', -15n * 10n ** 11n],
  ['1.5Ki', 1536n * 10n ** 9n],
  ['1e3', 10n ** 12n],
  ['1E', 10n ** 27n],
  ['1E-3', 10n ** 6n],
  ['0.1n', 1n],
  ['9007199254740993', 9007199254740993n * 10n ** 9n],
])('%s is %s billionths', (text, billionths) => {
  expect(parseQuantity(text)).toBe(billionths);
});

test.each(['', '.', 'Mi', '1K', '1mi', '1 Gi', '1e', '0x10'])('%j is no quantity', (text) => {
  expect(parseQuantity(text)).toBeUndefined();
});
