import { expect, test } from 'vitest';
import { isUnder, parseAddress } from './address.ts';

test.each([
  [' HTTPS://Git.Example.com:443/acme/shop.git\r\n', 'https://git.example.com/acme/shop.git'],
  ['https://acme@git.example.com/acme/My Shop', 'https://git.example.com/acme/My%20Shop'],
  ['https://git.example.com/acme/%2e%2e/other', 'https://git.example.com/other'],
  ['ssh://Git.Example.com:22/acme/shop', 'ssh://git@git.example.com/acme/shop'],
  ['ssh://deploy@[::1]:2222/~/shop', 'ssh://deploy@[::1]:2222/~/shop'],
  ['git.example.com:acme/shop.git', 'git@git.example.com:acme/shop.git'],
  ['deploy@git.example.com:/srv/shop', 'deploy@git.example.com:/srv/shop'],
  ['oci://index.docker.io/acme/shop', 'oci://registry-1.docker.io/acme/shop'],
  ['/srv/my repos/#1', 'file:///srv/my%20repos/%231'],
])('%j is asked for as %s', (typed, url) => {
  expect(parseAddress(typed).url).toBe(url);
  expect(parseAddress(url).url).toBe(url);
});

test.each([
  '',
  '--upload-pack=x',
  '-oProxyCommand=x:y',
  'ssh://-oProxyCommand=x/y',
  'ssh://-l@example.com/y',
  'ssh://a%20b@example.com/y',
  'git@example.com:-x',
  'ext::sh -c x',
  'fd::3',
  'https::example.com/x',
  'git://example.com/x',
  'https:/example.com/x',
  'example.com/acme/shop',
  './shop',
  'file://example.com/x',
  'oci:///shop',
  'https://example.com/a\nb',
  'https://example.com/a%0ab',
  'https://example.com\\@other.example.com/',
  'https://example.com/acme/..%2fother',
  'https://example.com/acme/..;/other',
  'git@example.com:acme/../other',
])('%j is refused', (url) => {
  expect(() => parseAddress(url)).toThrow(expect.objectContaining({ reason: 'InvalidReference' }));
});

test.each([
  'https://me:hunter2@example.com/x',
  'https://:hunter2@example.com/x',
  'https://me:hunter2/x@example.com/x',
  'https://me:hunter2#x@example.com/x',
  `https://${'hunter2'.repeat(6)}@example.com/x`,
  'oci://me:hunter2@example.com/x',
  'ssh://me:hunter2@example.com/x',
  'me:hunter2@example.com:x',
])('the password in %s is refused, and not repeated', (url) => {
  expect(() => parseAddress(url)).toThrow(
    /^The URL holds a password or a token\. Remove it, and store it as a credential\.$/,
  );
});

test('a query is asked for, and never shown', () => {
  expect(parseAddress('https://example.com/x?sig=1')).toMatchObject({
    url: 'https://example.com/x?sig=1',
    shown: 'https://example.com/x',
  });
});

test.each([
  ['https://example.com/acme/shop.git', 'https://EXAMPLE.com:443', true],
  ['https://example.com/acme/shop.git', 'https://example.com/acme/', true],
  ['https://example.com/acme/shop.git/info/refs', 'https://example.com/acme/shop', true],
  ['https://example.com/%61cme/shop', 'https://example.com/acme/shop.git', true],
  ['git@example.com:acme/shop', 'ssh://example.com/acme', true],
  ['oci://docker.io/acme/shop', 'oci://registry-1.docker.io/acme', true],
  ['https://example.com/acme-labs/shop', 'https://example.com/acme', false],
  ['https://example.com/Acme/shop', 'https://example.com/acme', false],
  ['https://example.com/acme/../labs', 'https://example.com/acme', false],
  ['https://example.com/acme%2Fshop', 'https://example.com/acme', false],
  ['https://example.com', 'https://example.com/acme', false],
  ['https://example.com.example.org/acme', 'https://example.com', false],
  ['https://example.com@example.org/acme', 'https://example.com', false],
  ['https://example.com:8443/acme', 'https://example.com', false],
  ['http://example.com/acme', 'https://example.com', false],
  ['oci://example.com/acme', 'https://example.com', false],
  ['root@example.com:acme/shop', 'git@example.com:acme', false],
])('whether %s is under %s is %s', (url, prefix, expected) => {
  expect(isUnder(url, prefix)).toBe(expected);
});
