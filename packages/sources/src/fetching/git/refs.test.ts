import { expect, test } from 'vitest';
import { parseAddress } from '../access/address.ts';
import { submoduleUrl } from './gitmodules.ts';
import { chooseRef, parseAdvertisement, parseRefs } from './refs.ts';

const refs = parseRefs(
  `ref: refs/heads/trunk HEAD
a1 HEAD
a1 refs/heads/trunk
a2 refs/heads/1.4.x
a3 refs/heads/both
a4 refs/heads/same
a5 refs/heads/9.0.0
a6 refs/pull/7/head
b1 refs/tags/both
a4 refs/tags/same
ff refs/tags/v1.4.2
b2 refs/tags/v1.4.2^{}
b3 refs/tags/1.10.0
b4 refs/tags/2.0.0-rc.1
b5 refs/tags/20240101
`.replace(/ (\S+)$/gm, '\t$1'),
);

test.each([
  ['HEAD', 'a1', 'trunk'],
  ['same', 'a4', 'same'],
  ['refs/tags/both', 'b1', 'refs/tags/both'],
  ['pull/7/head', 'a6', 'pull/7/head'],
  ['v1.4.2', 'b2', 'v1.4.2'],
  ['1.4.x', 'a2', '1.4.x'],
  ['~1.4', 'b2', 'v1.4.2'],
  ['*', 'b3', '1.10.0'],
  ['>=1.0.0-0', 'b4', '2.0.0-rc.1'],
])('%s is the commit %s', (ref, revision, version) => {
  expect(chooseRef(refs, ref)).toEqual({ revision, version });
});

test.each(['main', 'v1.4', '1', '3.x', 'trunk~1'])('%s is no commit', (ref) => {
  expect(chooseRef(refs, ref)).toBeUndefined();
});

test('an advertisement counts only if it is whole', () => {
  const packet = (text) => `${(Buffer.byteLength(text) + 4).toString(16).padStart(4, '0')}${text}`;
  const lines = [
    'a1 HEAD\0thin-pack symref=HEAD:refs/heads/é agent=git\n',
    'a1 refs/heads/é\n',
    'ff refs/tags/v1',
    'b2 refs/tags/v1^{}\n',
  ];
  const whole = Buffer.from(`${packet('# service=git-upload-pack\n')}0000${lines.map(packet).join('')}0000`);
  expect(parseAdvertisement(whole)).toEqual({
    commits: new Map(Object.entries({ HEAD: 'a1', 'refs/heads/é': 'a1', 'refs/tags/v1': 'b2' })),
    defaultBranch: 'é',
  });
  const cutShort = [...whole.keys()].map((length) => whole.subarray(0, length));
  expect([...cutShort, Buffer.from('<html>')].filter(parseAdvertisement)).toEqual([]);
});

test('a branch and a tag of one name are refused if they differ', () => {
  expect(() => chooseRef(refs, 'both')).toThrow('The ref both is ambiguous. Write refs/heads/both or refs/tags/both.');
});

test.each([
  ['https://example.com/acme/top.git', '../../labs/base', 'https://example.com/labs/base'],
  ['git@example.com:acme/top.git', '../base.git', 'git@example.com:acme/base.git'],
  ['ssh://git@example.com:2222/top', './base', 'ssh://git@example.com:2222/top/base'],
  ['file:///srv/top', '../base', 'file:///srv/base'],
])('from %s, the submodule %s is at %s', (parent, url, expected) => {
  expect(submoduleUrl(url, parseAddress(parent))).toBe(expected);
});
