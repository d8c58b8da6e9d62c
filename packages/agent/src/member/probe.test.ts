import { expect, test } from 'vitest';
import { MemberError } from './connection.ts';
import { probe } from './probe.ts';

const simulated = (uid) => ({ send: async () => ({ metadata: { uid } }) });
const down = { ready: false, reachable: false };

test('a pull agent writes to a cluster that is back only once it is known to be the same', async () => {
  expect(await probe(simulated('a'), down, 'a')).toMatchObject({ ready: true, reachable: true });
  expect(await probe(simulated('b'), down, 'a')).toMatchObject({ reachable: false, reason: 'WrongCluster' });
  const starting = { send: () => Promise.reject(new MemberError('starting', 503)) };
  expect(await probe(starting, down, 'a')).toMatchObject({ reachable: false });
});

test.each([
  [500, 'The API server says that it is not ready'],
  [404, 'The API server is not ready, or its /readyz is blocked: the answer is HTTP 404'],
])('a member (simulated) that answers %i is not ready, and the message fits', async (status, message) => {
  const member = { send: () => Promise.reject(new MemberError('no', status)) };
  expect(await probe(member, undefined)).toMatchObject({ ready: false, reason: 'ClusterNotReady', message });
});
