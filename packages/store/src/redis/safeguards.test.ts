import { expect, test } from 'vitest';
import { replicasToAwait, riskOf, safeguardsOf } from './safeguards.ts';

const online = 'connected_slaves:1\r\nslave0:ip=127.0.0.1,port=1,state=online,offset=1,lag=0';
const copying = online.replace('online', 'wait_bgsave');

function server({ aof = 1, replicas = 'connected_slaves:0', eviction = 'noeviction', confirmsSync = true, ...config }) {
  const info = [`aof_enabled:${aof}`, replicas, eviction && `maxmemory_policy:${eviction}`].join('\r\n');
  return safeguardsOf({ info, config: new Map(Object.entries(config)), confirmsSync });
}

test.each([
  [{ appendfsync: 'always', confirmsSync: false }, 'syncsFirst', 0],
  [{ appendfsync: 'everysec' }, 'confirms', 0],
  [{}, 'confirms', 0],
  [{ appendfsync: 'always', 'no-appendfsync-on-rewrite': 'yes' }, 'confirms', 0],
  [{ appendfsync: 'always', replicas: online }, 'syncsFirst', 1],
  [{ appendfsync: 'always', replicas: copying }, 'syncsFirst', 0],
  [{ aof: 0, replicas: online }, expect.anything(), 1],
])('%o is safe: its disk %s, and %i replicas are awaited', (facts, disk, replicas) => {
  const safeguards = server(facts);
  expect([safeguards.disk, replicasToAwait(safeguards, {}), riskOf(safeguards, {})]).toEqual([
    disk,
    replicas,
    undefined,
  ]);
});

test.each([
  [{ aof: 0, appendfsync: 'always' }, {}, /appendonly yes.*give it a replica/],
  [{ aof: 0, replicas: copying }, {}, /appendonly yes/],
  [{ aof: 0, replicas: online }, { replicas: 0 }, /wait for a replica/],
  [{ appendfsync: 'no' }, {}, /appendfsync always/],
  [{ appendfsync: 'everysec', confirmsSync: false }, {}, /appendfsync always/],
  [{ appendfsync: 'always', 'no-appendfsync-on-rewrite': 'yes', confirmsSync: false }, {}, /on-rewrite no/],
  [{ confirmsSync: false }, {}, /Allow CONFIG GET/],
  [{ appendfsync: 'always', eviction: '', replicas: online }, {}, /maxmemory-policy/],
])('%o with %o could lose a write', (facts, options, advice) => {
  expect(riskOf(server(facts), options)).toMatch(advice);
});
