import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { findPrograms, type Program } from '@flotilla/sandbox';
import { onTestFinished } from 'vitest';

// On a new machine this installs them, which must not count against the time limit of a test.
await findPrograms(['git', 'ssh', 'ssh-keygen', 'helm', 'kustomize', 'sops', 'age-keygen', 'oras']);

/** A FindProgram that gives the real programs, and those that only tests need. */
export const findProgram = async (name: Program) => (await findPrograms([name]))[name];

/** A folder with these files in it, which lasts for the current test. */
export function folderWith(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), 'flotilla-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
