import { expect, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  proxyForFile,
  secret,
  uniqueName,
  withRedis,
} from './harness/index.ts';

const [member, other] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy, other] });

const targetOf = async (object) => (await hub.statusOf(object)).targets[0];

test.each([
  ['a 500', ({ refuse }) => refuse(500, 'etcd is sad'), 'etcd is sad'],
  ['a 503', ({ refuse }) => refuse(503, 'try later'), 'try later'],
  ['a lost connection', ({ drop }) => drop(), 'Cannot reach'],
])('%s (simulated) is retried until it passes, and holds up no other cluster', async (_, fault, message) => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  let tries = 0;
  const mend = proxy.intercept('PATCH', `${ns}/configmaps`, (exchange) => (tries++, fault(exchange)));

  await hub.client.apply([object], { app: ns, to: 'all' });
  await expect.poll(() => hub.statesOf(object)).toEqual({ member1: 'Retrying', member2: 'Applied' });
  expect((await targetOf(object)).message).toContain(message);
  await expect.poll(() => tries).toBeGreaterThanOrEqual(3);
  mend();
  await hub.settled([object]);
  expect((await member.get(object)).data).toEqual(object.data);
});

test('a 429 (simulated) is not retried before its Retry-After', async () => {
  const ns = uniqueName();
  const times = [];
  proxy.intercept('PATCH', `${ns}/configmaps`, ({ refuse, forward }) =>
    times.push(Date.now()) === 1 ? refuse(429, 'slow down', { 'retry-after': '2' }) : forward(),
  );
  await hub.deploy([configMap(ns, 'settings')], { app: ns, to: 'all' });
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(1990);
});

test("a create whose answer is lost (simulated) is recognised as the hub's own", async () => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  const held = proxy.hold('PATCH', `${ns}/configmaps`);
  await hub.client.apply([object], { app: ns, to: 'all' });
  const create = await held;
  await create.forward({ answer: false });
  const { uid } = (await member.get(object)).metadata;
  create.drop();

  await hub.settled([object]);
  expect((await member.get(object)).metadata.uid).toBe(uid);
  await hub.remove([object]);
  expect(await member.get(object)).toBeUndefined();
});

test.each([
  [
    'an unknown field in an atomic list',
    { template: { spec: { tolerations: [{ kye: 'a' }] } } },
    /kye: field not declared/,
  ],
  ['an invalid value', { replicas: -1 }, /spec\.replicas: Invalid value: -1/],
  [
    'an unknown field, which the server answers with a 500',
    { replicass: 1 },
    /\.spec\.replicass: field not declared in schema/,
  ],
])("%s fails with the server's reason, and its correction goes out at once", async (_, spec, reason) => {
  const ns = uniqueName();
  let tries = 0;
  proxy.intercept('PATCH', `${ns}/deployments`, ({ forward }) => (tries++, forward()));
  const wrong = deployment(ns, 'web', spec);

  await hub.client.apply([wrong], { app: ns, to: 'all', fieldValidation: 'Ignore' });
  await expect.poll(() => targetOf(wrong)).toMatchObject({ state: 'Failed', message: expect.stringMatching(reason) });
  // A lasting error is retried after 7 s at the soonest, so a correction that waited for that would be too late.
  await hub.client.apply([deployment(ns, 'web')], { app: ns });
  await hub.settled([wrong], 6000);
  expect(tries).toBe(2);
});

test("an object that is too large for the member's etcd is a lasting error", async () => {
  const ns = uniqueName();
  const large = deployment(ns, 'web', { image: 'x'.repeat(2_300_000) });
  await hub.client.apply([large], { app: ns, to: 'name=member2' });
  await expect.poll(() => hub.statesOf(large)).toEqual({ member2: 'Failed' });
  await hub.remove([large]);
});

test('a lasting error is retried slowly, and its repeats are folded into one Event', async () => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  const times = [];
  proxy.intercept('PATCH', `${ns}/configmaps`, ({ refuse, forward }) =>
    times.push(Date.now()) <= 2 ? refuse(403, 'over quota (simulated)') : forward(),
  );

  await hub.client.apply([object], { app: ns, to: 'name=member1' });
  await expect
    .poll(() => hub.eventsOf(object))
    .toMatchObject([
      { type: 'Warning', reason: 'Failed', count: 2, message: 'Failed on cluster member1: over quota (simulated)' },
    ]);
  expect(times[1] - times[0]).toBeGreaterThan(7000);
  await hub.remove([object]);
});

test("a Secret's value is in no status, Event, Work, log or Redis value, though the server quotes it", async () => {
  const ns = uniqueName();
  const value = uniqueName('hunter');
  const object = secret(ns, 'login', { password: value });
  proxy.intercept('PATCH', `${ns}/secrets`, ({ refuse }) =>
    refuse(400, `denied (simulated): "${value}" is weak, as is ${btoa(value)}`),
  );

  await hub.client.apply([object], { app: ns, to: 'all' });
  await expect.poll(() => hub.statesOf(object)).toEqual({ member1: 'Failed', member2: 'Applied' });
  expect((await other.get(object)).data).toEqual({ password: btoa(value) });
  expect((await targetOf(object)).message).toBe('denied (simulated): "***" is weak, as is ***');

  const redisDump = await withRedis(hub, async (redis) => {
    await redis.config('SET', 'rdbcompression', 'no');
    return Promise.all((await redis.keys('*')).map(async (key) => String(await redis.dumpBuffer(key))));
  });
  const everything = JSON.stringify([
    await hub.eventsOf(object),
    await hub.workOf(object, 'member2'),
    hub.process.stderr,
    redisDump,
  ]);
  expect(JSON.stringify(redisDump)).toContain('is weak');
  for (const form of [value, btoa(value), 'eyJhbGciOi']) expect(everything).not.toContain(form);
  await hub.remove([object]);
});
