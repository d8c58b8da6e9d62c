import { expect, test } from 'vitest';
import { asSentence, withLocalTimes } from './wording.ts';

test.each([
  ['it has room for 3', 'It has room for 3'],
  ['member1 would lose 27 objects', 'member1 would lose 27 objects'],
  ['it-milan is down', 'it-milan is down'],
  ['spec.overrideRules[0] targets it', 'spec.overrideRules[0] targets it'],
])('as a sentence, "%s" is "%s"', (clause, sentence) => {
  expect(asSentence(clause)).toBe(sentence);
});

test("the hub's times become local, and a value that looks like one stays", () => {
  const time = '2020-03-04T05:06:07Z';
  expect(withLocalTimes(`Down (last seen ${time})`)).toBe(`Down (last seen ${new Date(time).toLocaleString()})`);
  for (const text of [`Invalid value: "${time}"`, `backup-${time}`, 'until 2020-13-45T05:06:07Z'])
    expect(withLocalTimes(text)).toBe(text);
});
