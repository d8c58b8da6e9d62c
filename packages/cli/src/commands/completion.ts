import type { Command } from 'commander';
import { candidatesFor } from '../completion/candidates.ts';
import { scripts } from '../completion/scripts.ts';
import { printResult, print, type OutputFlags } from '../output/print.ts';

export async function run(shell: keyof typeof scripts, flags: OutputFlags): Promise<void> {
  printResult(flags, { shell, script: scripts[shell] }, () => [scripts[shell].trimEnd()]);
}

/** The completion scripts call this at each press of Tab. */
export async function complete(program: Command, line: string[]): Promise<void> {
  const found = await candidatesFor(program, line);
  if (found === 'files') return print(':files');
  print(found.map(({ word, description }) => (description ? `${word}\t${description}` : word)).join('\n'));
}
