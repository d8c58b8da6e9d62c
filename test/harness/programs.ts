import { findPrograms } from '@flotilla/sandbox';
import { expect } from 'vitest';
import { root, start } from './processes.ts';
import { scratchFolder } from './scratch.ts';

/** The real kubectl, against a hub's or a member's Api. */
export async function kubectl({ kubeconfig }, args, options) {
  const programs = await findPrograms(['kubectl']);
  return start(programs.kubectl, ['--kubeconfig', kubeconfig, '--cache-dir', scratchFolder(), ...args], options).ended;
}

/** Starts the command on a terminal, where both of its outputs come as `stdout`. */
export function startOnTerminal(hub, args, stdin) {
  const words = [process.execPath, `${root}dist/flotilla.js`, ...args].map((word) => `'${word}'`);
  const env = { FLOTILLA_KUBECONFIG: hub.kubeconfig };
  return start('script', ['--quiet', '--return', '--command', words.join(' '), '/dev/null'], { env, stdin });
}

/** The output of a command that must succeed. */
export async function outputOf(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stderr).toBe(0);
  return stdout;
}

/** The message of a command that must fail, and without a stack trace. */
export async function errorOf(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stdout + stderr).toBe(1);
  expect(stderr).toMatch(/^error: /m);
  expect(stderr).not.toMatch(/^\s+at .*:\d+|node:internal|\b(Type|Range|Syntax)Error\b/m);
  return stderr;
}
