import { keyOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { dryRunOn } from './dry-runs.ts';

const removal = (kind, name, held?) => ({
  template: keyOf({ group: '', kind, namespace: '', name }),
  to: { id: name, tombstone: {} },
  held,
});

/** Simulates an agent that has time for one Work of each question, and falls silent after so many. */
function slowAgent(answers = Infinity) {
  const asked = [];
  const ask = async ({ works: [{ id }], deletedUids }) =>
    asked.push([id, deletedUids]) > answers
      ? undefined
      : { results: [{ check: { result: 'passed' }, deletedUid: id }] };
  return { asked, ask };
}

test('a Namespace is asked about last, knowing what would be deleted before it', async () => {
  const agent = slowAgent();
  const transitions = [removal('Namespace', 'shop'), removal('ConfigMap', 'now'), removal('ConfigMap', 'later', {})];
  expect((await dryRunOn(agent, transitions, Infinity)).size).toBe(3);
  expect(agent.asked).toEqual([
    ['now', []],
    ['later', []],
    ['shop', ['now']],
  ]);
});

test('once an agent falls silent, the rest is not checked', async () => {
  const agent = slowAgent(1);
  const done = await dryRunOn(
    agent,
    ['a', 'b', 'c'].map((name) => removal('ConfigMap', name)),
    Infinity,
  );
  expect([...done.values()].map(({ check }) => check.reason ?? check.result)).toEqual([
    'passed',
    'Unreachable',
    'Unreachable',
  ]);
  expect(agent.asked).toHaveLength(2);
});
