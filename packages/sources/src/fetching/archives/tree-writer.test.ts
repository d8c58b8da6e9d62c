import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { folderWith } from '../../programs/programs.fixture.ts';
import { SizeLimit } from '../cache/size.ts';
import { failureOf, filesIn } from '../fetching.fixture.ts';
import { tarOf } from './tar.fixture.ts';
import { TreeWriter } from './tree-writer.ts';

const link = (linkpath) => ({ type: 'SymbolicLink', linkpath });
const hardLink = (linkpath) => ({ type: 'Link', linkpath });
const folder = { type: 'Directory', mode: 0 };

/** Gives the files, and checks that nothing beside the tree has changed, whether it succeeds or not. */
async function unpack(archive, options) {
  const parent = folderWith({ archive, 'outside/file': 'untouched' });
  const tree = join(parent, 'tree');
  mkdirSync(tree);
  const writer = new TreeWriter(tree, 'It', new SizeLimit('It', { files: 5, bytes: 100_000 }));
  try {
    await writer.unpack(join(parent, 'archive'), new AbortController().signal, options);
    return filesIn(tree);
  } finally {
    expect(readdirSync(parent)).toEqual(['archive', 'outside', 'tree']);
    expect(filesIn(join(parent, 'outside'))).toEqual({ file: 'untouched' });
  }
}

test('files, folders and links arrive, with or without gzip', async () => {
  const large = '0123456789'.repeat(9000);
  const tar = tarOf(
    ['./', folder],
    ['./a/', folder],
    ['./a/b', 'b'],
    ['c/large', large],
    ['d', link('a/b')],
    ['e', hardLink('./a/b')],
    ['empty', ''],
  );
  for (const archive of [tar, gzipSync(tar)])
    expect(await unpack(archive)).toEqual({ 'a/b': 'b', 'c/large': large, d: '-> a/b', e: 'b', empty: '' });
});

test('a later file replaces a link, and is not written through it', async () => {
  expect(await unpack(tarOf(['a', link('../outside/file')], ['a', 'new']))).toEqual({ a: 'new' });
});

test("a chart's top folder is dropped", async () => {
  const chart = (...entries) => unpack(tarOf(...entries), { isChart: true });
  expect(await chart(['shop/Chart.yaml', 'c'], ['shop\\templates\\a', 'a'])).toEqual({
    'Chart.yaml': 'c',
    'templates/a': 'a',
  });
  await expect(chart(['shop/values.yaml', ''])).rejects.toThrow('It has no Chart.yaml in its top folder.');
  await expect(chart(['Chart.yaml', ''])).rejects.toThrow('It has a file outside its top folder.');
});

const whole = tarOf(['a', 'x'.repeat(2000)]);

test.each([
  ['lies outside its folder', tarOf(['../outside/file', 'x'])],
  ['lies outside its folder', tarOf(['/file', 'x'])],
  ['lies outside its folder', tarOf(['a', hardLink('../outside/file')])],
  ['is both a link and a folder', tarOf(['a', link('../outside')], ['a/file', 'x'])],
  ['is both a folder and a link', tarOf(['a/b', ''], ['a', link('../outside')])],
  ['is a hard link to no other file', tarOf(['a', link('../outside/file')], ['b', hardLink('a')])],
  ['is not a file, a folder or a link', tarOf(['a', { type: 'FIFO' }])],
  ['is not a file, a folder or a link', tarOf(['a', { type: 'SparseFile' }])],
  ['deletes a file', tarOf(['a/.wh.b', ''])],
  ['is not a whole tar', whole.subarray(0, 1500)],
  ['is not a whole tar', gzipSync(whole).subarray(0, 40)],
  ['is not a whole tar', gzipSync(gzipSync(whole))],
  ['is not a whole tar', Buffer.from('<html>Sign in</html>')],
  ['is not a whole tar', Buffer.alloc(0)],
])('an archive is refused if it or a path %s (%#)', async (reason, archive) => {
  expect(await failureOf(unpack(archive))).toMatch(new RegExp(`^InvalidContent: It .*${reason}`));
});

test.each([
  ['is larger than the limit of 100,000 bytes', tarOf(['a', { size: 2 ** 31 }])],
  ['is larger than the limit of 100,000 bytes', tarOf(['a', 'x'.repeat(60_000)], ['b', hardLink('a')])],
  ['has more than the limit of 5 files', tarOf(...[1, 2, 3, 4, 5, 6].map((name) => [`${name}`, '']))],
  ['has more than the limit of 5 folders', tarOf(['1/2/3/4/5/6/a', ''])],
])('an archive is refused as soon as it %s', async (reason, archive) => {
  expect(await failureOf(unpack(archive))).toBe(`TooLarge: It ${reason}.`);
});
