import { expect, test } from 'vitest';
import { CommandGuard } from './command-guard.ts';
import { through } from './filter.fixture.ts';
import { encodeCommand as command } from './resp-filter.ts';

const guarded = (text, size) => through(new CommandGuard('run_id:1'), text, size);

test.each([1, 3, 1000])('commands pass unchanged in chunks of %i bytes, whatever their values hold', async (size) => {
  const text = command('HELLO', '3') + command('set', '', command('AUTH', 'x')) + command('PING');
  expect(await guarded(text, size)).toEqual({ passed: text });
});

test.each([1, 3, 1000])("INFO is answered with the hub's text, in chunks of %i bytes", async (size) => {
  const around = (middle) => command('PING') + middle + command('set', 'info', command('INFO'));
  expect(await guarded(around(command('Info')), size)).toEqual({ passed: around(command('ECHO', 'run_id:1')) });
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
    const { passed, error } = await guarded(command('PING') + text, size);
    expect(error).toContain(reason);
    expect(passed).not.toMatch(/auth|reset|999/i);
  }
});
