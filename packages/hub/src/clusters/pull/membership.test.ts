import { Draft, MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { join } from '../join.ts';
import { begin } from '../../writes/transaction.ts';
import { admitAgent, enrol, joinPull } from './membership.ts';

function hub() {
  const transaction = begin(new Draft(new MemoryTables()), { manager: 'test' });
  let users = 0;
  return {
    /** Gives what an agent with that config presents on a cluster. */
    join(name, request = {}) {
      const { user, password } = joinPull(transaction, { name, ...request }, `user${++users}`).pull;
      return (clusterUid) => ({ user, password, clusterUid });
    },
    push: (name, clusterUid, replace = false) =>
      join(transaction, { name, clusterUid, replace, access: { token: 't' } }),
    enrol: (login) => enrol(transaction, login),
    admit: (login) => admitAgent(transaction.draft, login),
  };
}

test('no tunnel opens before an agent has enrolled, with a wrong password, or from another cluster', () => {
  const fleet = hub();
  const on = fleet.join('edge');
  expect(() => fleet.admit(on('a'))).toThrow('No agent has enrolled');
  expect(() => fleet.enrol(on(''))).toThrow('did not say which cluster');
  fleet.enrol(on('a'));
  expect(fleet.admit(on('a')).name).toBe('edge');
  for (const password of ['', 'wrong']) expect(() => fleet.admit({ ...on('a'), password })).toThrow('does not know');
  expect(() => fleet.admit(on('b'))).toThrow('another cluster');
  expect(() => fleet.enrol(on('b'))).toThrow('another cluster');
});

test('after joining again, the old config lasts until the new one is used, and the keys stay', () => {
  const fleet = hub();
  const old = fleet.join('edge');
  const { id, dataKey } = fleet.enrol(old('a'));
  const [lost, renewed] = [fleet.join('edge'), fleet.join('edge')];
  expect(fleet.enrol(old('a')).id).toBe(id);
  expect(() => fleet.enrol(lost('a'))).toThrow('does not know');
  expect(() => fleet.enrol(renewed('b'))).toThrow('another cluster');
  expect(fleet.enrol(renewed('a'))).toMatchObject({ id, dataKey });
  expect(() => fleet.admit(old('a'))).toThrow('does not know');
});

test('a replacement revokes the old config at once, and only another cluster starts with empty keys', () => {
  const fleet = hub();
  const old = fleet.join('edge');
  const { id } = fleet.enrol(old('a'));
  const same = fleet.join('edge', { replace: true });
  expect(() => fleet.enrol(old('a'))).toThrow('does not know');
  expect(fleet.enrol(same('a')).id).toBe(id);
  expect(fleet.enrol(fleet.join('edge', { replace: true })('b')).id).not.toBe(id);
});

test('a take-over is granted once, and only to the config that asked for it', () => {
  const fleet = hub();
  const old = fleet.join('edge');
  fleet.enrol(old('a'));
  const taking = fleet.join('edge', { takeOver: true });
  const grants = [old, taking, taking].map((on) => fleet.enrol(on('a')).pull.takeOver);
  expect(grants).toEqual([undefined, true, undefined]);
});

test('a change of mode needs a replacement, and drops the credentials of the other mode', () => {
  const fleet = hub();
  fleet.push('edge', 'a');
  expect(() => fleet.join('edge')).toThrow('add --replace');
  const on = fleet.join('edge', { replace: true });
  expect(fleet.enrol(on('a')).access).toBeUndefined();
  expect(() => fleet.push('second', 'a')).toThrow('already joined as edge');
  expect(() => fleet.push('edge', 'a')).toThrow('add --replace');
  fleet.push('edge', 'a', true);
  expect(() => fleet.admit(on('a'))).toThrow('does not know');
});
