import { hubKinds, refOf } from '@flotilla/core';
import { afterEach, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  pathTo,
  policy,
  proxyForFile,
  applyPolicyFor,
  secret,
  uniqueName,
} from './harness/index.ts';
import { errorOf, outputOf, startOnTerminal } from './harness/programs.ts';
import { prompted } from './harness/prompts.ts';

const [first, second] = members;
const proxy = await proxyForFile(first);
const hub = await hubForFile({ members: [proxy, second] });

afterEach(() => hub.client.resume({ everything: true }));

const valueOn = async (member, object) => (await member.get(object))?.data.key;
const targetOf = async (object) => (await hub.statusOf(object)).targets.find(({ cluster }) => cluster === first.name);
const writesIn = (ns) => proxy.requests.filter(({ method, url }) => method !== 'GET' && url.includes(`/${ns}/`));

async function deployed(make = (ns) => [configMap(ns, 'settings')]) {
  const app = uniqueName();
  const objects = make(app);
  await hub.deploy(objects, { app, to: 'all' });
  return { app, objects, object: objects[0] };
}

async function suspend(scope) {
  await expect.poll(async () => (await hub.client.suspend(scope)).pending).toEqual([]);
}

async function editByHand(object, patch = { data: { key: 'by hand' } }) {
  await first.patch(object, patch);
  await expect.poll(async () => (await targetOf(object)).drift).toBeDefined();
}

test('hand edits outlast applies, retries and a restart, until resume shows and undoes them', async () => {
  const {
    app,
    objects: [edited, login, erased, pruned, untouched],
  } = await deployed((ns) => [
    configMap(ns, 'edited'),
    secret(ns, 'login', { password: 'hunter2' }),
    configMap(ns, 'erased'),
    configMap(ns, 'pruned'),
    configMap(ns, 'untouched'),
  ]);
  expect(await outputOf(hub.run(['suspend', '--app', app]))).toContain(`Suspended the application ${app}`);
  const before = writesIn(app).length;
  await editByHand(edited);
  await editByHand(login, { stringData: { password: 'swordfish' } });
  await first.delete(erased);

  const [changed, added] = [configMap(app, 'edited', { key: 'next' }), configMap(app, 'added')];
  const applied = await hub.runApply([changed, added, login, erased, untouched], '--app', app, '--prune');
  expect(applied.stderr).toContain(`the application is suspended; see flotilla resume --app ${app}`);
  await hub.client.retry({ app });
  await hub.restart();
  await hub.ready();

  // The new agent has had its turn at the application once it has reported this.
  await first.patch(edited, { data: { key: 'by hand again' } });
  await expect.poll(async () => (await targetOf(edited)).drift).toMatchObject([{ actual: 'by hand again' }]);
  await deployed();
  expect(writesIn(app)).toHaveLength(before);
  expect(await outputOf(hub.run(['status']))).toMatch(new RegExp(`^Suspended since .*: the application ${app}`));

  const preview = await outputOf(hub.run(['resume', '--app', app, '--dry-run']));
  expect(preview).toMatch(/edited +member1 +data\.key +"value" +"by hand again"/);
  expect(preview).toMatch(/erased +member1 .*deleted/);
  expect(preview).toMatch(/login +member1 +data\.password +"\*\*\*" +"\*\*\*"/);
  expect(preview).toContain(`removes 2 objects: ConfigMap/${app}/pruned on member1`);
  expect((await hub.client.status({ app })).suspensions).toHaveLength(1);

  const refusal = await errorOf(hub.run(['resume', '--app', app]));
  expect(refusal).toMatch(/edited +member1 +data\.key +"value" +"by hand again"[^]*Nothing was resumed.*add --yes/);
  expect((await hub.client.status({ app })).suspensions).toHaveLength(1);

  expect(await outputOf(hub.run(['resume', '--app', app, '--yes']))).toBe(preview.replace('Would resume', 'Resumed'));
  await hub.settled([changed, added, login, erased, pruned, untouched]);
  const values = await Promise.all([edited, added, erased, pruned].map((object) => valueOn(first, object)));
  expect(values).toEqual(['next', 'value', 'value', undefined]);
  expect(atob((await first.get(login)).data.password)).toBe('hunter2');
  expect(
    writesIn(app)
      .slice(before)
      .filter(({ url }) => url.includes('untouched')),
  ).toEqual([]);
});

test('suspend waits for a write that is on its way', async () => {
  const { app, object } = await deployed();
  const held = proxy.hold('PATCH', pathTo(object));
  await hub.client.apply([configMap(app, 'settings', { key: 'next' })], { app });
  const write = await held;
  await expect.poll(async () => (await hub.client.suspend({ app })).pending).toEqual([first.name]);
  expect(await errorOf(hub.run(['suspend', '--app', app, '--timeout', '500ms']))).toContain(
    'member1 have not acknowledged',
  );
  await write.forward();
  await suspend({ app });
  expect(await targetOf(object)).toMatchObject({ state: 'Applied' });
});

test('a Work that had not gone through waits, and health goes on', async () => {
  const {
    app,
    objects: [web, object],
  } = await deployed((ns) => [deployment(ns, 'web'), configMap(ns, 'settings')]);
  const mend = proxy.intercept('PATCH', pathTo(object), (exchange) => exchange.refuse(403, 'simulated refusal'));
  await hub.client.apply([configMap(app, 'settings', { key: 'next' })], { app });
  await expect.poll(() => targetOf(object)).toMatchObject({ state: 'Failed' });
  await suspend({ app });
  mend();
  expect(await targetOf(object)).toMatchObject({
    state: 'Waiting',
    message: expect.stringMatching(/suspended.*simulated refusal/),
  });
  await editByHand(object);
  expect((await targetOf(object)).drift).toMatchObject([{ wanted: 'value', actual: 'by hand' }]);

  const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  await first.patch(`${pathTo(web)}/status`, { status });
  await expect.poll(async () => (await targetOf(web)).health.status).toBe('Healthy');
  await hub.client.resume({ app });
  await expect.poll(() => valueOn(first, object)).toBe('next');
});

test('a suspended cluster holds back no other, and resume names what stays suspended', async () => {
  const { app, object } = await deployed();
  await suspend({ cluster: first.name });
  const { warnings } = await hub.client.apply([configMap(app, 'settings', { key: 'next' })], { app });
  expect(warnings.join()).toContain('flotilla resume --cluster member1');
  await expect.poll(() => valueOn(second, object)).toBe('next');

  await suspend({ app });
  const { stderr } = await hub.run(['resume', '--app', app]);
  expect(stderr).toMatch(/settings on member1: still suspended, because .*resume --cluster member1\n/);
  expect(await valueOn(first, object)).toBe('value');

  await suspend({ all: true });
  const { lifted } = JSON.parse(await outputOf(hub.run(['resume', '--everything', '-o', 'json'])));
  expect(lifted.map(({ scope }) => scope)).toEqual(['all', 'cluster']);
  await expect.poll(() => valueOn(first, object)).toBe('next');
});

test("resume leaves a policy's suspension, and does not list drift that is only reported", async () => {
  const app = uniqueName();
  const [held, reported] = [configMap(app, 'held'), configMap(app, 'reported')];
  const rules = applyPolicyFor('report', [reported], { drift: 'Report' });
  await hub.deploy([held, reported, rules, policy(app, 'held', [held]), policy(app, 'free', [reported])], { app });
  const { warnings } = await hub.client.apply([policy(app, 'held', [held], { suspension: { dispatching: true } })]);
  expect(warnings.join()).toContain('held suspends dispatching');
  await suspend({ app });
  await Promise.all([editByHand(held), editByHand(reported)]);
  expect(await hub.client.resume({ app })).toMatchObject({
    undone: [],
    stillSuspended: [
      { reason: `PropagationPolicy/${app}/held suspends dispatching`, objects: [refOf(held), refOf(held)] },
    ],
  });
  await hub.client.apply([policy(app, 'held', [held])]);
  await expect.poll(() => valueOn(first, held)).toBe('value');
});

test('on a terminal, resume asks before it undoes an edit', async () => {
  const { app, object } = await deployed();
  await suspend({ app });
  await editByHand(object);
  const refused = await startOnTerminal(hub, ['resume', '--app', app], 'n\n').ended;
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringMatching(/"by hand"[^]*Nothing was resumed/) });
  expect(await valueOn(first, object)).toBe('by hand');
  await outputOf(startOnTerminal(hub, ['resume', '--app', app], 'y\n').ended);
  await expect.poll(() => valueOn(first, object)).toBe('value');
});

test("resume --all lifts the fleet's suspension alone", async () => {
  const { app, object } = await deployed();
  await suspend({ app });
  await editByHand(object);
  await suspend({ all: true });
  const { code, stdout, stderr } = await hub.run(['resume', '--all']);
  expect([code, stdout]).toEqual([0, 'Resumed the whole fleet.\n']);
  expect(stderr).toContain(`still suspended, because the application is suspended; see flotilla resume --app ${app}`);
  expect((await hub.client.status({ app })).suspensions).toMatchObject([{ scope: 'application', name: app }]);
  expect(await valueOn(first, object)).toBe('by hand');
  expect(await errorOf(hub.run(['resume', '--all', '--everything']))).toContain('exactly one of --app NAME');
});

test('a resume undoes only the hand edits that its preview showed', async () => {
  const many = Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`key${index + 10}`, 'value']));
  const {
    app,
    objects: [object, other, login, wide],
  } = await deployed((ns) => [
    configMap(ns, 'settings'),
    configMap(ns, 'other'),
    secret(ns, 'login', { password: 'hunter2' }),
    configMap(ns, 'wide', many),
  ]);
  await suspend({ app });
  await editByHand(object);
  await editByHand(login, { stringData: { password: 'swordfish' } });
  await editByHand(wide, { data: Object.fromEntries(Object.keys(many).map((key) => [key, 'by hand'])) });
  const digest = async () => (await hub.client.resume({ app, dryRun: true })).digest;

  for (const change of [
    () => first.patch(other, { data: { key: 'by hand' } }),
    () => first.patch(object, { data: { key: 'another value' } }),
    () => first.patch(login, { stringData: { password: 'marlin' } }),
    () => first.patch(wide, { data: { key30: 'past those that are listed' } }),
    () => hub.client.apply([configMap(app, 'settings', { key: 'next' })], { app }),
  ]) {
    const shown = await digest();
    await change();
    await expect.poll(digest).not.toBe(shown);
    await expect(hub.client.resume({ app, shown })).rejects.toMatchObject({ code: 'Conflict' });
  }
  expect(await valueOn(first, other)).toBe('by hand');

  const shown = await digest();
  await first.patch(login, { metadata: { annotations: { note: 'not a field of ours' } } });
  await deployed();
  await outputOf(hub.run(['resume', '--app', app, '--shown', shown]));
  await expect.poll(() => valueOn(first, other)).toBe('value');
});

test('a hand edit that is made while the prompt waits is not undone', async () => {
  const { app, object } = await deployed();
  await suspend({ app });
  await editByHand(object);
  const answer = await prompted(hub, ['resume', '--app', app]);
  await first.patch(object, { data: { key: 'unseen' } });
  await expect.poll(async () => (await targetOf(object)).drift).toMatchObject([{ actual: 'unseen' }]);
  expect(await answer('y')).toMatchObject({ code: 1, stdout: expect.stringContaining('things have changed') });
  expect((await hub.client.status({ app })).suspensions).toHaveLength(1);
});

test('a hand edit that has since been applied is not lost, so a script may resume', async () => {
  const { app, object } = await deployed();
  await suspend({ app });
  await editByHand(object);
  await hub.client.apply([configMap(app, 'settings', { key: 'by hand' })], { app });
  expect(await outputOf(hub.run(['resume', '--app', app]))).toBe(`Resumed the application ${app}.\n`);
  await hub.settled([object]);
  expect(await valueOn(first, object)).toBe('by hand');
});

test.each([
  [{ app: 'nope' }, 'no application named nope'],
  [{ cluster: 'nope' }, 'no cluster named nope'],
  [{}, 'exactly one of'],
  [{ cluster: 'member1', all: true }, 'exactly one of'],
])('%j is refused', async (scope, message) => {
  await expect(hub.client.suspend(scope)).rejects.toThrow(message);
  await expect(hub.client.resume(scope)).rejects.toThrow(message);
});

test('a suspended cluster is not purged, and unjoins with its objects untouched', async () => {
  const { app, object } = await deployed();
  await suspend({ cluster: first.name });
  await expect(hub.client.unjoin(first.name, { purge: true })).rejects.toThrow('resume --cluster member1');
  const before = writesIn(app).length;
  await hub.client.unjoin(first.name, { timeoutSeconds: 3600 });
  expect((await hub.client.list(hubKinds.cluster)).items).toHaveLength(1);
  expect((await hub.client.status({ app })).suspensions).toBeUndefined();
  expect(await valueOn(first, object)).toBe('value');
  expect(writesIn(app)).toHaveLength(before);
});
