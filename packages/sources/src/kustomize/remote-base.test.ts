import { expect, test } from 'vitest';
import { kindOfUrl, parseRemoteBase } from './remote-base.ts';

test.each([
  ['github.com/acme/deploy/base?ref=v1', 'https://github.com/acme/deploy', 'base', 'v1'],
  ['git::https://github.com/acme/deploy?version=v1&timeout=9', 'https://github.com/acme/deploy', '', 'v1'],
  ['https://example.com/a/b/c.git/d/e', 'https://example.com/a/b/c.git', 'd/e'],
  ['https://example.com:8443/a/b/c//d?ref=feature/x', 'https://example.com:8443/a/b/c', 'd', 'feature/x'],
  ['http://127.0.0.1:3000/deploy.git//base', 'http://127.0.0.1:3000/deploy.git', 'base'],
  ['https://example.com/acme/acme.github.io/base', 'https://example.com/acme/acme.github.io', 'base'],
  ['https://dev.azure.com/acme/shop/_git/deploy/base', 'https://dev.azure.com/acme/shop/_git/deploy', 'base'],
  ['git@example.com:acme/deploy.git/base', 'git@example.com:acme/deploy.git', 'base'],
  ['git@github.com/acme/deploy', 'git@github.com:acme/deploy', ''],
  ['ssh://git@github.com:acme/deploy//base', 'git@github.com:acme/deploy', 'base'],
  ['ssh://git@example.com:2222/acme/deploy/base', 'ssh://git@example.com:2222/acme/deploy', 'base'],
  ['file:///srv/git/deploy//base', 'file:///srv/git/deploy', 'base'],
  ['file:///srv/git/deploy', 'file:///srv/git/deploy', ''],
])('%s is a remote base', (...[text, url, path, ref]) => expect(parseRemoteBase(text)).toEqual({ url, path, ref }));

test.each(['../base', 'example.com/acme/deploy', '/etc', 'ext::sh -c id', 'https://example.com/install'])(
  '%s is no remote base',
  (text) => expect(parseRemoteBase(text)).toBeUndefined(),
);

test.each([
  ['https://raw.githubusercontent.com/acme/deploy/main/a.yaml', 'file'],
  ['https://example.com/acme/deploy.git/raw/a.YML?ref=main', 'file'],
  ['https://example.com/acme/deploy.git?ref=a.yaml', 'repository'],
  ['https://example.com/acme/deploy//base', 'repository'],
  ['https://example.com/acme/deploy/base?ref=main', undefined],
])('%s is a %s', (url, kind) => expect(kindOfUrl(url)).toBe(kind));
