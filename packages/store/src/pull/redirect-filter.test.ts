import { expect, test } from 'vitest';
import { through } from './filter.fixture.ts';
import { RedirectFilter } from './redirect-filter.ts';

const moved = '-MOVED 3999 127.0.0.1:6381\r\n';
const bulk = (type, text) => `${type}${text.length}\r\n${text}\r\n`;
const others = [
  '+OK\r\n:1\r\n$-1\r\n_\r\n-ERR MOVED\r\n%1\r\n',
  ...['$', '=', '!'].map((type) => bulk(type, `txt:\r\n${moved}`)),
  bulk('$', ''),
  `+${'$'.repeat(3000)}\r\n`,
].join('');

test.each([1, 7, 10_000])('redirects are replaced and other replies pass, in chunks of %i bytes', async (size) => {
  const replies = (first, second) => `${first}${others}*2\r\n${second}${others}`;
  const tryAgain = "-TRYAGAIN The cluster's keys are moving to another node\r\n";
  expect(await through(new RedirectFilter(), replies(moved, '-ASK 1 node.example:1\r\n'), size)).toEqual({
    passed: replies(tryAgain, tryAgain),
  });
});
