import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { CommandGuard } from './command-guard.ts';

const command = (...words) => `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join('')}`;

async function through(text, chunkSize) {
  const chunks = text.match(new RegExp(`.{1,${chunkSize}}`, 'gs')).map((chunk) => Buffer.from(chunk));
  let passed = '';
  try {
    for await (const chunk of Readable.from(chunks).pipe(new CommandGuard())) passed += chunk;
    return { passed };
  } catch (error) {
    return { passed, error: error.message };
  }
}

test.each([1, 3, 1000])('commands pass unchanged in chunks of %i bytes, whatever their values hold', async (size) => {
  const text = command('HELLO', '3') + command('set', '', command('AUTH', 'x')) + command('PING');
  expect(await through(text, size)).toEqual({ passed: text });
});

test.each([
  [command('auth', 'default', ''), 'another user'],
  [command('ReSeT'), 'another user'],
  [command('HELLO', '3', 'AUTH', 'default', ''), 'another user'],
  ['RESET\r\n', 'other than a command'],
  ['*0\r\n$5\r\nRESET\r\n', 'other than a command'],
  ['*-1\r\n', 'other than a command'],
  ['*2\r\n$3\r\nGET\r\n$999999999\r\n', 'too large'],
])('%j ends the stream, and is not passed on', async (text, reason) => {
  for (const size of [1, 1000]) {
    const { passed, error } = await through(command('PING') + text, size);
    expect(error).toContain(reason);
    expect(passed).not.toMatch(/auth|reset|999/i);
  }
});
