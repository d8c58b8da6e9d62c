import { dirname } from 'node:path';
import { runProgram, type RunOptions, type RunResult } from '../../programs/run-program.ts';
import { SourceError } from '../../source-error.ts';
import { untilAborted } from '../../until-aborted.ts';
import type { Machine } from '../remote.ts';

export interface GitOptions extends Pick<RunOptions, 'env' | 'readOutput'> {
  /** The bare repository to work in, if any. */
  gitFolder?: string;
  signal: AbortSignal;
}

/** Runs git with no configuration but what it is given, so it has no hook, filter or credential helper. */
export async function runGit(machine: Machine, args: string[], options: GitOptions): Promise<RunResult> {
  const git = await untilAborted(machine.findProgram('git'), options.signal);
  return runProgram(git, args, {
    ...options,
    timeoutMs: machine.fetchMs,
    env: {
      PATH: `${dirname(git)}:/usr/bin:/bin`,
      // Without a GIT_DIR, git would read the configuration of any repository above its working folder.
      GIT_DIR: options.gitFolder ?? '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_ATTR_NOSYSTEM: '1',
      GIT_TERMINAL_PROMPT: '0',
      GIT_ALLOW_PROTOCOL: '',
      GIT_ALLOC_LIMIT: '1g',
      ...options.env,
    },
  });
}

/** The lines in which git says why it failed, as one. */
export function complaintIn(stderr: string): string {
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  // Of git's advice after a failed connection, none applies here.
  const advice = /^(hint|warning): |^fatal: Could not read from remote|^Please make sure|^and the repository exists/;
  const causes = lines.filter((line) => !advice.test(line)).map((line) => line.replace(/^(fatal|error): /, '').trim());
  return (
    causes
      .slice(0, 3)
      .join('; ')
      .replace(/\p{Cc}/gu, ' ')
      .slice(0, 500)
      .replace(/\.$/, '') || 'git gave no reason'
  );
}

/** Runs git on what has been fetched, and gives its output. `what` names the content in an error. */
export async function readFetched(
  machine: Machine,
  what: string,
  args: string[],
  options: GitOptions,
): Promise<string> {
  const { code, stdout, stderr } = await runGit(machine, args, options);
  if (code !== 0) throw new SourceError('InvalidContent', `Cannot read ${what}: ${complaintIn(stderr)}.`);
  return stdout.toString();
}
