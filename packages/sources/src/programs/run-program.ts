import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Readable } from 'node:stream';
import { count, Fault, limits } from '@flotilla/core';
import { SourceError } from '../source-error.ts';
import { killOnExit, withScratchFolder } from './janitor.ts';

export interface RunOptions {
  /** Default: the program's private HOME. */
  cwd?: string;
  /** The whole environment, but for HOME and TMPDIR. There is no PATH unless it is given here. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
  timeoutMs: number;
  signal?: AbortSignal;
  /** The most that `stdout` may hold. Default: the limit of one apply. */
  maxOutputBytes?: number;
  /** The most resident memory that the program itself may have. It holds on Linux only. Default: 2 GiB. */
  maxMemoryBytes?: number;
  /** Takes the output as it comes, in place of `stdout` and its limit. If this rejects, so does the run. */
  readOutput?: (output: Readable) => Promise<void>;
}

export interface RunResult {
  /** Zero for success. A program that a signal ended has -1. */
  code: number;
  stdout: Buffer;
  /** The end of what the program wrote there. It may repeat the program's input, secrets included. */
  stderr: string;
}

const stderrCharacters = 64 * 1024;
const memoryCheckMs = 100;

/**
 * Runs a program on untrusted input: with no shell, at low priority, and with an empty HOME that is removed afterwards.
 * When this settles, the program and all that it started have been killed or have ended.
 * It rejects with a SourceError past a limit, and with the signal's reason if that aborts.
 */
export function runProgram(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
  return withScratchFolder(async (home) => {
    const { signal, timeoutMs, maxOutputBytes = limits.applyBytes, maxMemoryBytes = 2 * 2 ** 30 } = options;
    const name = basename(program);
    signal?.throwIfAborted();
    const child = spawn('/usr/bin/nice', ['-n', '10', program, ...args], {
      cwd: options.cwd ?? home,
      env: { HOME: home, TMPDIR: home, ...options.env },
      detached: true,
    });
    const group = child.pid;
    if (group === undefined) throw (await once(child, 'error'))[0];
    const spare = killOnExit(group);
    const exited = new Promise<number>((resolve) => child.on('exit', (code) => resolve(code ?? -1)));
    // What the program left running would otherwise keep its output open.
    child.on('exit', () => killGroup(group));

    let interrupt: (reason: unknown) => void;
    const interrupted = new Promise<never>((_, reject) => (interrupt = reject));
    const onAbort = () => interrupt(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    const timer = setTimeout(
      () => interrupt(new SourceError('TimedOut', `${name} was ended after ${count(timeoutMs / 1000, 'second')}.`)),
      timeoutMs,
    );
    const memoryWatch = setInterval(() => {
      if (residentBytesOf(group) <= maxMemoryBytes) return;
      interrupt(
        new SourceError('TooLarge', `${name} was ended at more than ${maxMemoryBytes / 2 ** 20} MiB of memory.`),
      );
    }, memoryCheckMs);

    // A program may end without reading all of its input.
    child.stdin.on('error', () => {}).end(options.stdin);
    const output = options.readOutput
      ? options.readOutput(child.stdout).then(() => Buffer.alloc(0))
      : readAtMost(child.stdout, maxOutputBytes, name);
    try {
      const [code, stdout, stderr] = await Promise.race([
        Promise.all([exited, output, readEnd(child.stderr)]),
        interrupted,
      ]);
      if (stderr.startsWith('/usr/bin/nice: '))
        throw new Fault('InternalError', `Cannot run ${name}: ${stderr.trim()}`);
      return { code, stdout, stderr };
    } finally {
      clearTimeout(timer);
      clearInterval(memoryWatch);
      signal?.removeEventListener('abort', onAbort);
      if (child.exitCode === null && child.signalCode === null) killGroup(group);
      child.stdout.destroy();
      child.stderr.destroy();
      await Promise.allSettled([exited, output]);
      spare();
    }
  });
}

/** A limit on address space would not do, since Go's programs reserve far more than they use. */
function residentBytesOf(pid: number): number {
  try {
    return Number(/^VmRSS:\s*(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024;
  } catch {
    return 0;
  }
}

function killGroup(group: number): void {
  try {
    process.kill(-group, 'SIGKILL');
  } catch {
    // The group has no process left.
  }
}

async function readAtMost(output: AsyncIterable<Buffer>, maxBytes: number, name: string): Promise<Buffer> {
  const chunks = [];
  let bytes = 0;
  for await (const chunk of output) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new SourceError('TooLarge', `${name} printed more than ${count(maxBytes, 'byte')}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function readEnd(output: Readable): Promise<string> {
  let text = '';
  for await (const chunk of output.setEncoding('utf8')) text = `${text}${chunk}`.slice(-stderrCharacters);
  return text;
}
