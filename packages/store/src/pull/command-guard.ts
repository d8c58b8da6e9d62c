import { limits } from '@flotilla/core';
import { encodeCommand, RespFilter, type Part } from './resp-filter.ts';

const longestHeader = 16;
const longestName = 32;
/** An answer of the largest size, sealed. */
const longestCommand = 2 * limits.applyBytes;

/** Redis lets every user run these, whatever its ACL. Where the default user has no password, they lead to that user. */
function changesUser(name: string, words: number): boolean {
  return name === 'auth' || name === 'reset' || (name === 'hello' && words > 2);
}

/**
 * Forwards a client's commands to a connection that is already logged in, and fails at the first that would change the
 * user. It accepts only arrays of bulk strings, so that it and Redis cannot disagree on where a command begins.
 */
export class CommandGuard extends RespFilter {
  #wordsLeft = 0;
  #commandBytes = 0;

  /** @param info The reply to INFO, which the user may not run. Redis echoes it, so that replies stay in order. */
  constructor(private readonly info: string) {
    super();
  }

  protected readPart(data: Buffer, at: number): Part | undefined {
    return this.#wordsLeft > 0 ? this.#argument(data, at) : this.#command(data, at);
  }

  #command(data: Buffer, at: number): Part | undefined {
    const words = header(data, at, '*');
    const name = words && header(data, words.end, '$');
    if (!words || !name) return undefined;
    if (words.size === 0 || name.size > longestName) throw new Error('It sent something other than a command');
    const end = name.end + name.size + 2;
    if (end > data.length) return undefined;
    const word = data.toString('latin1', name.end, end - 2).toLowerCase();
    if (!/^[a-z_]+$/.test(word)) throw new Error('It sent something other than a command');
    if (changesUser(word, words.size)) throw new Error('It tried to sign in to Redis as another user');
    this.#wordsLeft = words.size - 1;
    this.#commandBytes = 0;
    return word === 'info' && words.size === 1 ? { end, replacement: encodeCommand('ECHO', this.info) } : { end };
  }

  #argument(data: Buffer, at: number): Part | undefined {
    const argument = header(data, at, '$');
    if (!argument) return undefined;
    this.#commandBytes += argument.size + longestHeader;
    if (this.#commandBytes > longestCommand) throw new Error('It sent a command that is too large');
    this.#wordsLeft--;
    return { end: argument.end, unread: argument.size + 2 };
  }
}

/** Reads a line such as `*3` or `$12`. undefined if the line is incomplete. */
function header(data: Buffer, at: number, prefix: '*' | '$'): { size: number; end: number } | undefined {
  const start = data.toString('latin1', at, at + longestHeader);
  if (start.length < longestHeader && !start.includes('\n')) return undefined;
  const [line, found, digits] = /^([*$])(0|[1-9]\d*)\r\n/.exec(start) ?? [];
  if (!line || found !== prefix) throw new Error('It sent something other than a command');
  return { size: Number(digits), end: at + line.length };
}
