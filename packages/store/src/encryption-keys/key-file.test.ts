import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readKeyFile } from './key-file.ts';

const folder = mkdtempSync(join(tmpdir(), 'flotilla-key-'));
afterAll(() => rmSync(folder, { recursive: true }));

function keyIn(content) {
  writeFileSync(join(folder, 'key'), content);
  return readKeyFile(join(folder, 'key'));
}

const [first, second] = ['a'.repeat(40), 'b'.repeat(40)];

test.each([`${first}\n`, `${first}\n${second}\n`, `# flotilla keys\n${first}\n${second}\n`])(
  '%j is the same key after Windows has saved it',
  async (text) => {
    const key = await keyIn(text);
    const saved = `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    for (const content of [saved.slice(1), saved, Buffer.from(saved, 'utf16le')])
      expect(await keyIn(content)).toBe(key);
  },
);

test.each([[[0xff, 0xfe]], [[0xc3, 0x28]]])('a binary key that begins with %j is its bytes', async (start) => {
  const bytes = Buffer.from([...start, ...Buffer.from(`${first}\r\n${second}`)]);
  expect(await keyIn(bytes)).toBe(createHash('sha256').update(bytes).digest('base64'));
});
