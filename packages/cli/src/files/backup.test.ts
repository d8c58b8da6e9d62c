import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeBackupFile } from './backup.ts';

const cover = { kind: 'FlotillaBackup', format: 1, id: 'a', hub: 'prod', createdAt: '2026-01-01T00:00:00Z' };
const backup = (more?) => `${JSON.stringify({ ...cover, objects: 2, works: 2, clusters: 1, ...more })}\nsealed\n`;
const empty = backup({ objects: 0, works: 0, clusters: 0 });

function fileWith(text) {
  const folder = mkdtempSync(join(tmpdir(), 'flotilla-backup-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'file'), text);
  return join(folder, 'file');
}

test.each([
  ['an empty file', ''],
  ['an earlier backup', backup({ id: 'b' })],
  ['a backup of the hub when it was empty', empty],
])('a backup replaces %s', async (_, earlier) => {
  const file = fileWith(earlier);
  await writeBackupFile(file, backup());
  expect(readFileSync(file, 'utf8')).toBe(backup());
});

test.each([
  ['is not a backup', 'precious', backup()],
  ['another hub, prod', backup(), backup({ hub: 'trial' })],
  ['the hub is empty', backup(), empty],
])('a file is kept, with the words "%s"', async (words, earlier, next) => {
  const file = fileWith(earlier);
  await expect(writeBackupFile(file, next)).rejects.toThrow(words);
  expect(readFileSync(file, 'utf8')).toBe(earlier);
});
