import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, vi } from 'vitest';

export const root = fileURLToPath(new URL('../..', import.meta.url));

const started = [];

/** Whatever a failed test left running. */
afterAll(() => Promise.all(started.map((running) => running.stop())));

/** Starts a program. `stdout` and `stderr` grow as it writes, and `ended` gives them with its exit code. */
export function start(program, args, { stdin = '', env = {}, ...options } = {}) {
  const child = spawn(program, args, { cwd: root, env: { ...process.env, ...env }, ...options });
  const running = {
    child,
    stdout: '',
    stderr: '',
    ended: new Promise((resolve, reject) => {
      child
        .on('error', reject)
        .on('close', (code) => resolve({ code, stdout: running.stdout, stderr: running.stderr }));
    }),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      child.kill('SIGCONT');
      return running.ended;
    },
    /** Waits for a service to print this, and fails at once if it ends first. */
    async printed(text, timeout = 60_000) {
      await vi.waitUntil(() => running.stdout.includes(text) || child.exitCode !== null, { timeout });
      expect(running.stdout, running.stderr).toContain(text);
      return running;
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
  child.stdin.on('error', () => {}).end(stdin);
  started.push(running);
  return running;
}

/** The built command, as users run it. */
export function startFlotilla(args, options) {
  return start(process.execPath, [`${root}dist/flotilla.js`, ...args], options);
}
