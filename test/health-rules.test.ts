import { join } from 'node:path';
import { refOf } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import {
  applyPolicyFor,
  edited,
  hubForFile,
  members,
  pathTo,
  proxyForFile,
  scratchFolder,
  uniqueName,
  widget,
  widgetDefinition,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';
import { joinPull, startPullAgent } from './harness/pulling.ts';
import { newToken } from './harness/tokens.ts';

// No operator runs on these clusters: every status is simulated, by writing it.

const [member, edge] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const here = 'name=member1';

const report = (object, status, cluster = member) => cluster.patch(`${pathTo(object)}/status`, { status });
const healthOf = async (object) => (await hub.statusOf(object)).targets[0].health;
const becomes = (object, health) => expect.poll(() => healthOf(object)).toMatchObject(health);
const explained = async (object) => (await hub.client.explain({ object: refOf(object) })).judgedBy[0].rule;

function healthRule(name, spec) {
  return { apiVersion: 'flotilla.dev/v1alpha1', kind: 'HealthRule', metadata: { name }, spec };
}

/** A Widget of a group of its own, whose definition has `status.conditions`. */
function newWidget() {
  const app = uniqueName();
  const definition = widgetDefinition(`${app}.example.com`);
  const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const [version] = definition.spec.versions;
  version.subresources = { status: {} };
  version.schema.openAPIV3Schema.properties = {
    status: { ...anything, properties: { conditions: { type: 'array', items: anything } } },
  };
  const { group } = definition.spec;
  return { app, definition, object: widget(group, app, 'w'), judged: { group, kind: 'Widget' } };
}

async function deployedWidget(to = here) {
  const made = newWidget();
  await hub.deploy([made.definition, made.object], { app: made.app, to });
  return made;
}

test('a route whose only parent has not accepted it is Degraded', async () => {
  const { object } = await deployedWidget();
  const conditions = [{ type: 'Accepted', status: 'False', reason: 'NotAllowedByListeners' }];
  await report(object, { parents: [{ parentRef: { name: 'edge' }, conditions }] });
  await becomes(object, { status: 'Degraded', reason: 'parents[0] (edge): Accepted is False: NotAllowedByListeners' });
  expect(await explained(object)).toBe('the conventions');
});

test('an object with no status passes after a grace, across a restart, unless its kind gets one', async () => {
  const [silent, served] = [await deployedWidget(), await deployedWidget()];
  const overlooked = widget(served.judged.group, served.app, 'overlooked');
  await hub.deploy([overlooked], { app: served.app, to: here });
  await report(served.object, { conditions: [{ type: 'Ready', status: 'True' }] });
  expect(await healthOf(overlooked)).toEqual({
    status: 'Progressing',
    reason: 'Its controller has reported nothing yet',
  });

  await hub.restart();
  await becomes(silent.object, { status: 'Healthy' });
  await becomes(overlooked, {
    status: 'Progressing',
    reason: expect.stringContaining('for other objects of this kind'),
  });
});

test('an old status is no verdict on a change, until the operator has written again', async () => {
  const { app, object } = await deployedWidget();
  const change = (size) => hub.deploy([{ ...object, spec: { size } }], { app, to: here });
  const conditions = [{ type: 'Stalled', status: 'True', reason: 'BadSize' }];
  await report(object, { observedGeneration: 1, conditions });
  await becomes(object, { final: true });

  await change(2);
  await report(object, { observedGeneration: 2 });
  await becomes(object, { status: 'Progressing', reason: expect.stringContaining('no verdict on the latest change') });
  await report(object, { observedGeneration: null, conditions: [{ type: 'Ready', status: 'True' }] });
  await becomes(object, { status: 'Healthy' });

  await change(3);
  expect(await healthOf(object)).toEqual({ status: 'Progressing', reason: expect.stringContaining('from before') });
});

test('an object that was paused on the member is not Healthy, unless its template asks for that too', async () => {
  const { app, object } = await deployedWidget();
  await report(object, { observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] });
  await member.patch(pathTo(object), { spec: { suspend: true } });
  await hub.deploy([{ ...object, spec: { size: 2 } }], { app, to: here });
  expect(await healthOf(object)).toEqual({ status: 'Progressing', reason: expect.stringContaining('spec.suspend') });

  await hub.deploy([{ ...object, spec: { size: 2, suspend: true } }], { app, to: here });
  await becomes(object, { status: 'Healthy', resting: true });
});

test("an ApplyPolicy's failedWhen ends a wait at once", async () => {
  const { app, object } = await deployedWidget();
  await report(object, { code: 9 });
  const policy = applyPolicyFor('codes', [object], { failedWhen: 'status.code == 9' });
  const error = await errorOf(hub.runApply([object, policy], '--app', app, '--wait=healthy'));
  expect(error).toContain('Degraded: status.code == 9 holds');
  expect(await explained(object)).toBe(`ApplyPolicy/${app}/codes`);
});

describe('a HealthRule', () => {
  const expressions = {
    healthyWhen: 'status.color == "blue"',
    failedWhen: 'status.color == "black"',
    message: 'status.note',
  };

  test('judges the copies that exist from when it is written until it is deleted, and writes nothing to them', async () => {
    const { app, object, judged } = await deployedWidget();
    await report(object, { phase: 'Ready', color: 'black', note: 'out of ink' });
    await becomes(object, { status: 'Healthy' });
    const [work, sent] = [await hub.workOf(object, 'member1'), proxy.requests.length];

    await hub.api.create(healthRule(app, { ...judged, ...expressions }));
    await becomes(object, { status: 'Degraded', reason: 'out of ink', final: true });
    expect(await outputOf(hub.run(['explain', `widgets.${judged.group}/w`, '-n', app]))).toMatch(
      new RegExp(`Health is judged by\\s+member1 +HealthRule/${app}`),
    );
    expect(await outputOf(hub.run(['explain', `healthrule/${app}`]))).toContain(`Widget/${app}/w`);
    expect(await outputOf(kubectl(hub, ['get', 'healthrules']))).toMatch(new RegExp(`${app} +${judged.group} +Widget`));

    await outputOf(kubectl(hub, ['patch', 'healthrule', app, '--type=merge', '-p', '{"spec":{"failedWhen":null}}']));
    await becomes(object, { status: 'Progressing' });
    await outputOf(kubectl(hub, ['delete', 'healthrule', app]));
    await becomes(object, { status: 'Healthy', reason: 'phase is Ready' });

    expect(proxy.requests.slice(sent).filter(({ method }) => method !== 'GET')).toEqual([]);
    expect((await hub.workOf(object, 'member1')).metadata.generation).toBe(work.metadata.generation);
  });

  test('holds from the first report on an object that is applied with it', async () => {
    const [app, group] = [uniqueName(), `${uniqueName()}.example.com`];
    const object = widget(group, app, 'w');
    await hub.deploy([widgetDefinition(group)], { app, to: here });
    await hub.deploy([object, healthRule(app, { group, kind: 'Widget', ...expressions })], { app, to: here });
    expect((await healthOf(object)).status).toBe('Progressing');
  });

  test('that cannot be evaluated fails the Work, which recovers as soon as it is mended', async () => {
    const { app, object, judged } = await deployedWidget();
    await report(object, { color: 'blue' });
    await hub.client.apply([healthRule(app, { ...judged, healthyWhen: 'status.color' })]);
    await becomes(object, {
      reason: expect.stringContaining('"status.color" failed: it gives neither true nor false'),
    });
    await hub.client.apply([healthRule(app, { ...judged, ...expressions })]);
    await expect.poll(() => healthOf(object), { timeout: 8000 }).toMatchObject({ status: 'Healthy' });
  });

  test.each([
    [{ healthyWhen: 'status.phase ==' }, 'spec.healthyWhen: is not a valid expression'],
    [{ failedWhen: 'phase == "Failed"' }, 'spec.failedWhen: reads an unknown variable'],
    [{ healthyWhen: 'true', message: '1 + 1' }, 'spec.message: must give text'],
    [{ message: 'status.note' }, 'needs healthyWhen or failedWhen'],
    [{ healthyWhen: 'true', group: 'example.com/v1' }, 'spec.group: must be an API group without its version'],
    [{ healthyWhen: 'true', kind: 'Secret', message: 'data.password' }, 'spec.message: is not allowed for Secrets'],
  ])('with %j is refused', async (spec, problem) => {
    await expect(hub.client.apply([healthRule('bad', { kind: 'Thing', ...spec })])).rejects.toThrow(problem);
  });

  test('is the only one for its kind, can be renamed in one apply, and warns of an unknown kind', async () => {
    const { app, judged } = newWidget();
    const rule = healthRule(app, { ...judged, ...expressions });
    const renamed = edited(rule, ({ metadata }) => (metadata.name += '-2'));
    expect((await hub.client.apply([rule], { app })).warnings.join()).toContain('judges nothing yet');
    await expect(hub.client.apply([renamed])).rejects.toThrow(`already has a rule, HealthRule/${app}`);
    await hub.client.apply([renamed], { app, prune: true });
    expect(await hub.api.get(rule)).toBeUndefined();
  });

  test('is written by admins alone', async () => {
    const { app, judged } = newWidget();
    const rule = healthRule(app, { ...judged, ...expressions });
    const { client } = await newToken(hub, 'editor');
    await expect(client.apply([rule])).rejects.toThrow('change a HealthRule');
    await hub.client.apply([rule]);
    await expect(client.delete({ objects: [refOf(rule)] })).rejects.toThrow('change a HealthRule');
  });

  test('reaches a pull agent, an export and a backup', async ({ onTestFinished }) => {
    const agent = startPullAgent(await joinPull(hub, 'edge', { labels: { site: 'edge' } }), edge);
    onTestFinished(() => agent.stop());
    await hub.ready();
    const { app, object, judged } = await deployedWidget('site=edge');
    const rule = healthRule(app, { ...judged, ...expressions });
    await report(object, { color: 'black' }, edge);
    await hub.client.apply([rule]);
    await becomes(object, { status: 'Degraded', final: true });
    expect((await hub.client.export({})).objects).toContainEqual(rule);

    const file = join(scratchFolder(), 'hub.backup');
    await outputOf(hub.run(['backup', '--out', file]));
    await hub.api.delete(rule);
    await outputOf(hub.run(['restore', file, '--yes']));
    expect((await hub.api.get(rule)).spec).toEqual(rule.spec);
  });
});
