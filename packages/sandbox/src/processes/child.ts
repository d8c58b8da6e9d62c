import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, type FaultCode } from '@flotilla/core';

export interface ChildOptions {
  /** Names the program in error messages. */
  title: string;
  command: string[];
  /** The file that output is appended to. */
  log: string;
  /** Merged over this process's environment. `undefined` unsets a variable. */
  env?: NodeJS.ProcessEnv;
}

/**
 * A shell script that execs the program, and leaves a subshell reading a pipe from this process. The pipe closes when
 * this process ends, even by SIGKILL. The subshell then kills its process group: itself and the program.
 */
const dieWithParent = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-';

const startSeconds = 120;
const logLinesShown = 15;

/** A running program that never outlives this process. Ctrl-C does not reach it, so its owner decides when it stops. */
export class Child {
  readonly #options: ChildOptions;
  readonly #process: ChildProcess;
  readonly #ended: Promise<void>;
  #exitReason: string | undefined;

  constructor(options: ChildOptions) {
    this.#options = options;
    const log = openSync(options.log, 'a');
    this.#process = spawn('/bin/sh', ['-c', dieWithParent, 'sh', ...options.command], {
      detached: true,
      stdio: ['pipe', log, log],
      env: { ...process.env, ...options.env },
    });
    closeSync(log);
    this.#ended = new Promise<string>((resolve) => {
      this.#process.on('error', (error) => resolve(`could not run: ${error.message}`));
      this.#process.on('exit', (code, signal) => resolve(signal ? `was ended by ${signal}` : `failed (exit ${code})`));
    }).then((reason) => void (this.#exitReason = reason));
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  get running(): boolean {
    return this.#exitReason === undefined;
  }

  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal);
  }

  /** Kills the program, frozen or not, and resolves once it is gone. Nothing here has data worth a clean shutdown. */
  async stop(): Promise<void> {
    this.signal('SIGKILL');
    await this.#ended;
  }

  /** Waits until `isReady` holds. Otherwise stops the program and throws a Fault. */
  async waitUntilReady(isReady: () => Promise<boolean>, signal?: AbortSignal): Promise<void> {
    const deadline = performance.now() + startSeconds * 1000;
    for (;;) {
      if (signal?.aborted) return this.#fail('ServiceUnavailable', 'was interrupted');
      if (await isReady()) return;
      if (this.#exitReason) return this.#fail('ServiceUnavailable', this.#exitReason);
      if (performance.now() > deadline) return this.#fail('Timeout', `was not ready after ${startSeconds} s`);
      await sleep(100);
    }
  }

  /** Waits until the program exits with code 0. Otherwise stops it and throws a Fault. */
  async waitForSuccess(signal?: AbortSignal): Promise<void> {
    while (this.running && !signal?.aborted) await sleep(100);
    if (this.#process.exitCode !== 0) await this.#fail('ServiceUnavailable', this.#exitReason ?? 'was interrupted');
  }

  async #fail(code: FaultCode, what: string): Promise<never> {
    await this.stop();
    const lines = readFileSync(this.#options.log, 'utf8').split('\n').filter(Boolean).slice(-logLinesShown);
    const log = lines.length > 0 ? ` Its log ends:${lines.map((line) => `\n  ${line}`).join('')}` : '';
    throw new Fault(code, `${this.#options.title} ${what}.${log}`);
  }
}
