import { expect, test } from 'vitest';
import { LeaseLength } from './lease-length.ts';

test('a long decision lengthens the lease for a while, and a freeze does not', () => {
  const length = new LeaseLength();
  expect(length.next(0, 0)).toBe(8000);
  expect(length.next(60_000, 10)).toBe(8000);
  expect(length.next(72_000, 11_000)).toBe(24_000);
  expect(length.next(72_500, 11_010)).toBe(24_000);
  expect(length.next(400_000, 11_020)).toBe(8000);
});
