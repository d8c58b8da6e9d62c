import { expect, test } from 'vitest';
import { formatCommitRef, lacks, latestCommit, newEra, noHistory, parseCommitRef, withCommit } from './history.ts';

const after = (history, ...commits) => commits.reduce((sum, commit) => withCommit(sum, ...commit), history);
const snapshot = after(newEra(1000, []), ['a', 5], ['b', 7]);
const later = after(snapshot, ['a', 9]);

test('a store has its earlier commits, and lacks later ones even once others have passed their version', () => {
  expect(lacks(later, latestCommit(snapshot))).toBe(false);
  expect(lacks(later, latestCommit(later))).toBe(false);
  expect(lacks(snapshot, latestCommit(later))).toBe(true);
  expect(lacks(after(snapshot, ['c', 500]), latestCommit(later))).toBe(true);
  expect(lacks(after(snapshot, ['c', 500]), latestCommit(after(snapshot, ['d', 8])))).toBe(true);
});

test('a history stays short, and sees no loss in a writer that it has dropped', () => {
  const long = after(later, ...Array.from({ length: 100 }, (_, at) => [`w${at}`, 10 + at]));
  expect(long.writers).toHaveLength(16);
  expect(lacks(long, latestCommit(later))).toBe(false);
  expect(lacks(long, latestCommit(after(long, ['new', 110])))).toBe(true);
});

test('a new era gives up what came before it, whatever the clock says, and a return from it is noticed', () => {
  const restored = after(newEra(0, [later]), ['c', 1]);
  expect(lacks(restored, latestCommit(later))).toBe(false);
  expect(lacks(later, latestCommit(restored))).toBe(true);
});

test('the store of release 0.1.0 goes on without a recovery, and a return to it is noticed', () => {
  const upgraded = after(noHistory, ['a', 300]);
  expect(latestCommit(noHistory)).toBeUndefined();
  expect(lacks(upgraded, latestCommit(upgraded))).toBe(false);
  expect(lacks(noHistory, latestCommit(upgraded))).toBe(true);
});

test('a commit reference survives as text, and other text is none', () => {
  const mark = { era: Date.now(), writer: '0123abcd', version: 5e9 };
  expect(parseCommitRef(`${formatCommitRef(mark)}.signature`)).toEqual(mark);
  for (const text of ['', '\0\0\0', 'a.b.c', `${'z'.repeat(11)}.0123abcd.1`])
    expect(parseCommitRef(text)).toBeUndefined();
});
