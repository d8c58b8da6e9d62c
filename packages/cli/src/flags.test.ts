import { expect, test } from 'vitest';
import { address, collectPair, duration, httpsUrl, rate, wholeNumber } from './flags.ts';

const parsers = { address, collectPair, duration, httpsUrl, rate, positive: wholeNumber(1) };

test.each([
  ['duration', '1m30s', 90_000],
  ['duration', '250ms', 250],
  ['duration', '1.5h', 5_400_000],
  ['address', '[::1]:7443', { host: '::1', port: 7443 }],
  ['address', '*:7443', { host: '', port: 7443 }],
  ['address', 'localhost:0', { host: 'localhost', port: 0 }],
  ['collectPair', 'a=b=c', { a: 'b=c' }],
  ['collectPair', 'a=', { a: '' }],
  ['rate', '0.5', 0.5],
  ['positive', '12', 12],
])('%s reads %s', (parser, text, value) => {
  expect(parsers[parser](text)).toEqual(value);
});

test.each([
  ['duration', ['', '5', '-1s', '1d', '1m 30s'], 'with a unit'],
  ['address', ['7443', ':7443', 'host', 'host:65536', 'https://host:7443'], 'HOST:PORT'],
  ['collectPair', ['a', '=b'], 'KEY=VALUE'],
  ['httpsUrl', ['host:7443', 'http://host'], 'https://'],
  ['rate', ['', '-1', 'fast'], '0 or more'],
  ['positive', ['0', '1.5', '1e3'], '1 or more'],
])('%s refuses %j', (parser, texts, advice) => {
  for (const text of texts) expect(() => parsers[parser](text), text).toThrow(advice);
});
