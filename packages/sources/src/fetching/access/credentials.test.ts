import { expect, test } from 'vitest';
import { authorizationOf, credentialFor, withoutSecrets } from './credentials.ts';

test('the login and the trust each come from the longest prefix that has one', () => {
  const credentials = [
    { url: 'https://example.com/acme/shop', caBundle: 'of shop' },
    { url: 'https://example.com', username: 'all', password: 'of all', caBundle: 'of all' },
    { url: 'https://example.com/acme/', token: 'of acme' },
  ];
  const chosen = (path) => credentialFor(credentials, `https://example.com/${path}`);
  expect(chosen('acme/shop.git')).toEqual({ url: credentials[2].url, token: 'of acme', caBundle: 'of shop\n' });
  expect(chosen('acme-labs')).toEqual({ ...credentials[1], caBundle: 'of all\n' });
  expect(credentialFor(credentials, 'https://example.org/acme')).toEqual({});
});

test("a secret loses its file's line break, and stays within its header", () => {
  const basic = (text) => `Basic ${Buffer.from(text).toString('base64')}`;
  expect(authorizationOf({ username: 'me', password: '\uFEFF pässword \r\n' })).toBe(basic('me: pässword '));
  expect(authorizationOf({ password: 'token' })).toBe(basic('git:token'));
  expect(authorizationOf({ token: 'abc\n' })).toBe('Bearer abc');
  expect(() => authorizationOf({ url: 'https://example.com', token: 'a\nOther: b' })).toThrow('must be one word');
});

test("a server's message loses the secrets that it repeats", () => {
  const credential = { username: 'me', password: 'hunter2\n' };
  expect(withoutSecrets(`hunter2, ${authorizationOf(credential)}`, credential)).toBe('***, Basic ***');
});
