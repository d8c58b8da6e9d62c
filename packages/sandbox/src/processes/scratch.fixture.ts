import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder that lasts for the current test. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'flotilla-sandbox-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The command lines of the running processes that mention this folder. */
export function processesUsing(folder: string): string[] {
  const commands = execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' });
  return commands.split('\n').filter((command) => command.includes(folder));
}
