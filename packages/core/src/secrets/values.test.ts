import { expect, test } from 'vitest';
import { scrubSecretValues, withStringDataEncoded } from './values.ts';

test.each([
  ['hunter2', 'bad "hunter2" or aHVudGVyMg==', 'bad "***" or ***'],
  ['say "hi"\n', String.raw`bad "say \"hi\"\n"`, 'bad "***"'],
  ['line one\nline two', 'cannot parse line two', 'cannot parse ***'],
  ['a', 'a value "a" that failed', '*** value "***" that failed'],
  ['xyzzy', "invalid character 'x' looking for a value", 'invalid character *** looking for a value'],
])('the value %j is taken out of %j', (value, message, scrubbed) => {
  const secret = withStringDataEncoded({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 's' },
    stringData: { key: value },
  });
  expect(scrubSecretValues(message, secret)).toBe(scrubbed);
});
