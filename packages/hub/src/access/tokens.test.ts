import { parseAs, tokenRequestSchema } from '@flotilla/core';
import { Draft, MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { createToken } from './tokens.ts';

function expiryOf(expiresInSeconds) {
  const request = parseAs(tokenRequestSchema, { name: 'ci', role: 'viewer', expiresInSeconds }, 'The token');
  return createToken({ draft: new Draft(new MemoryTables()), caller: { name: 'admin' }, now: 0 }, request, 'x')
    .expiresAt;
}

test('a token lasts 90 days, unless it is given another life or none', () => {
  expect([undefined, 60, 'never'].map(expiryOf)).toEqual(['1970-04-01T00:00:00Z', '1970-01-01T00:01:00Z', undefined]);
  expect(() => expiryOf(0)).toThrow('more than 0');
  expect(() => expiryOf('soon')).toThrow('never');
});
