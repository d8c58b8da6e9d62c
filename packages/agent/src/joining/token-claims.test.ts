import { expect, test } from 'vitest';
import { tokenClaimsOf, isDueForRenewal } from './token-claims.ts';

const tokenWith = (claims) => `header.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.signature`;

test('a token is renewed once two thirds of its life are over', () => {
  const token = tokenWith({ iat: 1000, exp: 1900 });
  expect([1599, 1601, 2000].map((seconds) => isDueForRenewal(token, seconds * 1000))).toEqual([false, true, true]);
});

test('a token that does not expire, or says nothing of itself, is never renewed', () => {
  const lasting = tokenWith({ 'kubernetes.io/serviceaccount/secret.name': 'one' });
  expect(tokenClaimsOf(lasting)).toEqual({ secret: 'one' });
  for (const token of [lasting, 'opaque', 'not.json.either']) expect(isDueForRenewal(token, Infinity)).toBe(false);
});
