import { basename } from 'node:path';
import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TreeReader } from './tree-reader.ts';
import { failureOf, linkTo, treeWith } from './trees.fixture.ts';

const entries = {
  'shared/deep/a.yaml': 'a',
  'app/file': linkTo('../shared/deep/a.yaml'),
  'app/folder': linkTo('../shared/deep'),
  'app/chain': linkTo('folder/../deep/a.yaml'),
  'app/root': linkTo('..'),
  'app/dangling': linkTo('nothing'),
  'app/loop': linkTo('loop'),
  'app/up': linkTo('../../nothing'),
  'app/absolute': linkTo('/nothing'),
  'app/around': linkTo('root/..'),
};

test.each(['app/file', 'app/folder/a.yaml', 'app/chain', './app/../shared//deep/a.yaml', 'app/root/app/file'])(
  '%s leads to the file',
  async (path) => {
    const reader = new TreeReader(treeWith(entries));
    const file = await reader.require(path);
    expect([file.path, String(await reader.read(file))]).toEqual(['shared/deep/a.yaml', 'a']);
  },
);

test.each(['nothing', 'app/dangling', 'app/file/below', 'a\0b', 'x'.repeat(300)])('%j is absent', async (path) => {
  expect(await new TreeReader(treeWith(entries)).find(path)).toBeUndefined();
});

test.each([
  ['app/up', 'NotAllowed: app/up: This link leads out of the source.'],
  ['app/absolute', 'NotAllowed: app/absolute: This link leads out of the source.'],
  ['app/around/x', 'NotAllowed: app/around: This link leads out of the source.'],
  ['app/../../x', 'NotAllowed: The path app/../../x leads out of the source.'],
  ['/app', 'NotAllowed: The path /app leads out of the source.'],
  ['app/loop', 'InvalidContent: app/loop: This link leads to itself.'],
  ['app/none', 'NotFound: app/none does not exist in the source.'],
])('%s is refused', async (path, failure) => {
  expect(await failureOf(new TreeReader(treeWith(entries)).require(path))).toBe(failure);
});

test('a link may not leave the tree and come back', async () => {
  const tree = treeWith(entries);
  symlinkSync(`../${basename(tree.folder)}/shared`, `${tree.folder}/back`);
  expect(await failureOf(new TreeReader(tree).find('back'))).toMatch('back: This link leads out');
});

test('what was not fetched cannot be read', async () => {
  const gaps = ['big.yaml', 'vendor'].map((path) => ({ path, message: 'It is not here.' }));
  const reader = new TreeReader(treeWith({ 'big.yaml': 'pointer', 'vendor/.keep': '' }, { gaps }));
  expect(await failureOf(reader.read(await reader.require('big.yaml')))).toMatch('big.yaml: It is not here.');
  expect(await failureOf(reader.find('vendor/optional.yaml'))).toMatch('vendor: It is not here.');
});
