import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parseRedisUrl, withAbsolutePaths } from './url.ts';

test('a URL of one server gives its login and database, and is shown without the password', () => {
  expect(parseRedisUrl('redis://me:p%40s:s@[::1]/3')).toEqual({
    shown: 'redis://[::1]/3',
    endpoints: [{ host: '::1', port: 6379 }],
    login: { username: 'me', password: 'p@s:s' },
    db: 3,
  });
});

test('a URL of sentinels gives each of them, the master, and both logins', () => {
  expect(parseRedisUrl('rediss+sentinel://:one@a,b:5/main/2?sentinelPassword=t+wo&ca=/ca.pem')).toEqual({
    shown: 'rediss+sentinel://a,b:5/main/2',
    endpoints: [
      { host: 'a', port: 26379 },
      { host: 'b', port: 5 },
    ],
    login: { password: 'one' },
    db: 2,
    tls: { ca: '/ca.pem' },
    sentinel: { master: 'main', login: { password: 't+wo' } },
  });
});

test.each([
  ['localhost:6379', /must look like/],
  ['redis://:hunter2@a,b', /must look like/],
  ['redis://:hunter2@a:99999', /must look like/],
  ['redis://:hunter2@a/main', /must look like/],
  ['redis://:hunter2/x@a', /Percent-encode/],
  ['redis://:hunter2%@a', /Percent-encode/],
  ['redis+sentinel://:hunter2@a', /must look like/],
  ['redis+cluster://:hunter2@a,b/1', /only database 0/],
  ['redis://a?ca=/ca.pem', /rediss takes ca/],
  ['rediss://a?hunter2', /an option that it cannot take/],
  ['rediss://a?cert=/cert.pem', /both cert and key/],
])('%s is refused, and not quoted', (url, message) => {
  expect(() => parseRedisUrl(url)).toThrow(message);
  expect(() => parseRedisUrl(url)).not.toThrow(/hunter2/);
});

test('relative files are pinned to the working directory', () => {
  const { tls } = parseRedisUrl(withAbsolutePaths('rediss://:x&key=y@a?servername=s&ca=my%20ca&cert=/c&key=k'));
  expect(tls).toEqual({ servername: 's', ca: resolve('my ca'), cert: '/c', key: resolve('k') });
});
