import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { choosyWidgetDefinition } from './differential/edits.ts';
import { configMap, deployment, edited, hubForFile, members, pathTo, proxyForFile } from './harness/index.ts';
import { namespace, Scenario, uniqueName, widget, widgetDefinition, writingStrategies } from './harness/index.ts';
import { kubectl, outputOf } from './harness/programs.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const scenario = (rules) => new Scenario(hub, proxy, rules);
const group = `${uniqueName()}.example.com`;
await hub.deploy([choosyWidgetDefinition(group)], { app: 'definition', to: 'all' });

const podOf = ({ spec }) => spec.template.spec;
const appOf = (object) => podOf(object).containers.find(({ name }) => name === 'app');
const web = (ns, app, pod = {}) =>
  edited(deployment(ns, 'web'), (object) => Object.assign(appOf(object), app) && Object.assign(podOf(object), pod));
const liveApp = async (object) => appOf(await member.get(object));
const patchPod = (object, spec) =>
  member.must(
    'PATCH',
    object,
    { spec: { template: { spec } } },
    { 'content-type': 'application/strategic-merge-patch+json' },
  );
/** `expect.poll` does not work in tests that run side by side. */
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const planOf = async (objects, app) => (await hub.client.plan(objects, { app, to: 'all' })).clusters[0].changes;

/** A real admission policy for the guarded objects of one namespace. Resolves once it refuses `probe`, sent as an update; false before Kubernetes 1.30. */
async function admitOnly(ns, validation, probe) {
  const isServed = (await member.get('/apis/admissionregistration.k8s.io/v1')).resources.some(
    ({ kind }) => kind === 'ValidatingAdmissionPolicy',
  );
  if (!isServed) return false;
  const named = (kind, spec) => ({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: ns }, spec });
  const resourceRules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['UPDATE'], resources: ['*'] }];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': ns } };
  const objectSelector = { matchLabels: { guarded: 'yes' } };
  const policy = named('ValidatingAdmissionPolicy', {
    matchConstraints: { resourceRules, namespaceSelector, objectSelector },
    validations: [{ reason: 'Forbidden', ...validation }],
  });
  const binding = named('ValidatingAdmissionPolicyBinding', { policyName: ns, validationActions: ['Deny'] });
  for (const object of [policy, binding]) await member.create(object);
  const headers = { 'content-type': 'application/merge-patch+json' };
  await eventually(async () =>
    expect((await member.call('PATCH', `${pathTo(probe)}?dryRun=All`, probe, headers)).status).toBe(403),
  );
  return true;
}
const guarded = (object) => edited(object, ({ metadata }) => (metadata.labels = { guarded: 'yes' }));

describe.concurrent("another writer's field that cannot stand beside ours goes, and no other", () => {
  const fromSecret = { name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'login', key: 'token' } } };

  test.each(writingStrategies)('%s: kubectl set env swaps valueFrom for value', async (strategy) => {
    const s = scenario({ strategy });
    const object = web(s.ns, { env: [fromSecret] });
    await s.deploy(object);
    await outputOf(kubectl(member, ['set', 'env', '-n', s.ns, 'deployment/web', 'TOKEN=plain', 'DEBUG=1']));
    await eventually(async () =>
      expect((await liveApp(object)).env).toEqual([fromSecret, { name: 'DEBUG', value: '1' }]),
    );
    await s.expectQuiet();
  });

  test('their mounts of a volume that is dropped, which the plan shows', async () => {
    const s = scenario({});
    const volumes = ['kept', 'dropped'].map((name) => ({ name, emptyDir: {} }));
    const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/${name}` }));
    await s.deploy(web(s.ns, {}, { volumes }));
    const next = web(s.ns, {}, { volumes: volumes.slice(0, 1) });
    const containers = [
      { name: 'logs', image: 'logs:1', volumeMounts },
      { name: 'app', volumeMounts },
    ];
    const before = await patchPod(next, { containers, enableServiceLinks: false });

    const [{ check, diff }] = await planOf([next], s.ns);
    expect(check).toEqual({ result: 'passed' });
    expect(diff.map(({ field }) => field.replace('spec.template.spec.', '')).sort()).toEqual([
      'containers[name=app].volumeMounts[name=dropped]',
      'containers[name=logs].volumeMounts[name=dropped]',
      'volumes[name=dropped]',
    ]);
    expect(await member.get(next)).toEqual(before);

    await s.deploy(next);
    expect(podOf(await member.get(next))).toEqual(
      edited(podOf(before), (pod) => {
        for (const list of [pod.volumes, ...pod.containers.map((container) => container.volumeMounts)]) list.pop();
      }),
    );
  });

  test('their port with the name of ours, and their limit below our request', async () => {
    const s = scenario({});
    await s.deploy(web(s.ns, {}));
    const metrics = { name: 'metrics', containerPort: 9100, protocol: 'TCP' };
    const theirs = {
      ports: [{ name: 'http', containerPort: 9090 }, metrics],
      resources: { limits: { cpu: '100m', memory: '1Gi' } },
    };
    const ours = {
      ports: [{ name: 'http', containerPort: 80, protocol: 'TCP' }],
      resources: { requests: { cpu: '1' } },
    };
    await patchPod(web(s.ns, {}), { containers: [{ name: 'app', ...theirs }] });
    await s.deploy(web(s.ns, ours));
    const { ports, resources } = await liveApp(web(s.ns, {}));
    expect(new Set(ports)).toEqual(new Set([...ours.ports, metrics]));
    expect(resources).toEqual({ ...ours.resources, limits: { memory: '1Gi' } });
  });

  test('the other side of a oneOf and of a CEL rule, at once', async () => {
    const s = scenario({});
    const object = widget(group, s.ns, 'w', { source: { image: 'a' }, size: 3 });
    await s.deploy(object);
    const source = { image: null, git: { url: 'theirs' }, note: 'stays' };
    await member.patch(object, { spec: { source, size: null, autoscale: { most: 5 }, steps: ['stays'] } });
    await eventually(async () =>
      expect((await member.get(object)).spec).toEqual({
        source: { image: 'a', note: 'stays' },
        size: 3,
        steps: ['stays'],
      }),
    );
  });

  test('nothing goes for a manifest that is invalid by itself', async () => {
    const s = scenario({});
    await s.deploy(web(s.ns, {}));
    const before = await patchPod(web(s.ns, {}), {
      containers: [{ name: 'app', env: [{ name: 'TOKEN', value: 'a' }] }],
    });
    const invalid = web(s.ns, { env: [fromSecret], volumeMounts: [{ name: 'nowhere', mountPath: '/a' }] });
    expect(await s.failure(invalid)).toContain('Not found: "nowhere"');
    expect(await member.get(invalid)).toEqual(before);
  });

  test('their data does not go to make room for ours', async () => {
    const s = scenario({});
    const large = 'x'.repeat(600_000);
    await s.deploy(configMap(s.ns, 'full'));
    await member.patch(configMap(s.ns, 'full'), { data: { theirs: large } });
    expect(await s.failure(configMap(s.ns, 'full', { ours: large }))).toContain('Too long');
    expect(Object.keys((await member.get(configMap(s.ns, 'full'))).data)).toEqual(['key', 'theirs']);
  });

  test('a sidecar that admission refuses whatever the manifest says stays', async ({ skip }) => {
    const s = scenario({});
    const object = guarded(web(s.ns, {}));
    await s.deploy(object);
    const before = await patchPod(object, { containers: [{ name: 'logs', image: 'logs:1' }] });
    const validation = { expression: 'size(object.spec.template.spec.containers) == 1', message: 'no sidecars' };
    skip(!(await admitOnly(s.ns, validation, guarded({ ...object, spec: {} }))));
    expect(await s.failure(guarded(web(s.ns, { image: 'next' })))).toContain('no sidecars');
    expect(await member.get(object)).toEqual(before);
  });

  test("an autoscaler's replicas do not go to get a change past admission", async ({ skip }) => {
    const s = scenario({});
    const object = guarded(web(s.ns, {}));
    await s.deploy(object);
    await member.patch(`${pathTo(object)}/scale`, { spec: { replicas: 6 } });
    const next = edited(object, ({ spec }) => (spec.strategy = { type: 'Recreate' }));
    const expression = "object.spec.strategy.type != 'Recreate' || object.spec.replicas == 1";
    const probe = { ...object, spec: { strategy: { type: 'Recreate', rollingUpdate: null } } };
    skip(!(await admitOnly(s.ns, { expression, message: 'only for one replica' }, probe)));
    expect(await s.failure(next)).toContain('only for one replica');
    expect((await member.get(object)).spec.replicas).toBe(6);
  });
});

describe.concurrent('what server-side apply refuses and kubectl takes', () => {
  const env = (...pairs) => pairs.map((pair) => ({ name: pair[0], value: pair[1] }));

  test.each(writingStrategies)('%s: a variable and a port that are named twice', async (strategy) => {
    const s = scenario({ strategy });
    const ports = ['a', 'b'].map((name) => ({ name, containerPort: 80, protocol: 'TCP' }));
    const first = web(s.ns, { env: env('A1', 'B1', 'A2'), ports, workingDir: '/dropped' });
    await s.deploy(first);
    expect(await liveApp(first)).toMatchObject(appOf(first));
    const add = { op: 'add', path: '/spec/template/spec/containers/0/env/-', value: env('T1')[0] };
    await s.expectQuiet(() => member.must('PATCH', first, [add], { 'content-type': 'application/json-patch+json' }));

    for (const variables of [env('A1', 'A3'), env('A3'), env('A3', 'C1', 'C1')]) {
      await s.deploy(web(s.ns, { env: variables }));
      const app = await liveApp(first);
      expect(app.env.filter(({ name }) => name !== 'T')).toEqual(variables);
      expect(app.env).toContainEqual(add.value);
      expect([app.ports, app.workingDir]).toEqual([undefined, undefined]);
    }
    await s.expectQuiet();
  });

  test('a null in a custom resource', async () => {
    const s = scenario({});
    for (const size of [1, 2]) {
      const object = widget(group, s.ns, 'w', { size, settings: null, routes: [{ name: 'a', host: null }] });
      await s.deploy(object);
      expect((await member.get(object)).spec).toEqual({ size, routes: [{ name: 'a' }] });
    }
    await s.expectQuiet();
  });

  test("a custom resource's map and list that are emptied", async () => {
    const s = scenario({});
    await s.deploy(widget(group, s.ns, 'w', { autoscale: { most: 5 }, routes: [{ name: 'a' }] }));
    const emptied = widget(group, s.ns, 'w', { autoscale: {}, routes: [] });
    await s.deploy(emptied);
    expect((await member.get(emptied)).spec).toEqual(emptied.spec);
  });

  test('is planned as a create, and never created over an object that came meanwhile', async () => {
    const s = scenario({});
    const object = web(s.ns, { env: env('A1', 'A2') });
    await member.create(namespace(s.ns));
    expect(await planOf([object], s.ns)).toMatchObject([{ action: 'create', check: { result: 'passed' } }]);

    const held = proxy.hold('POST', `${s.ns}/deployments`);
    const failure = s.failure(object);
    const create = await held;
    const theirs = await member.create(deployment(s.ns, 'web', { image: 'theirs' }));
    expect(await create.forward()).toBe(409);
    expect(await failure).toContain("is not this hub's");
    expect(await member.get(object)).toEqual(theirs);
  });

  test.each(['flotilla', 'another manager'])('a removed CRD version under which %s wrote', async (writer) => {
    const s = scenario({});
    const own = `${s.ns}.example.com`;
    const definition = (...names) =>
      edited(widgetDefinition(own), ({ spec }) => {
        spec.versions = names.map((name) => ({ ...spec.versions[0], name, storage: name === 'v1' }));
      });
    const old = (object) => ({ ...object, apiVersion: `${own}/v1alpha1` });
    const first = widget(own, s.ns, 'w', { size: 1, dropped: true });
    await hub.deploy([definition('v1', 'v1alpha1')], { app: `${s.ns}-kind`, to: 'all' });
    await s.deploy(writer === 'flotilla' ? old(first) : first);
    await member.patch(old(first), { spec: { theirs: true } });
    await hub.deploy([definition('v1')], { app: `${s.ns}-kind` });
    const apply = () =>
      member.call('PATCH', `${pathTo(first)}?fieldManager=probe&dryRun=All`, first, {
        'content-type': 'application/apply-patch+yaml',
      });
    await eventually(async () => expect((await apply()).body.message).toContain('invalid group/version'));

    await s.deploy(widget(own, s.ns, 'w', { size: 2 }));
    expect((await member.get(first)).spec).toEqual({ size: 2, theirs: true });
    await s.deploy(widget(own, s.ns, 'w', { size: 3 }));
    expect((await member.get(first)).spec).toEqual({ size: 3, theirs: true });
    await s.expectQuiet();
  });
});

describe('an immutable field that admission guards', () => {
  const settings = (ns, zone) => guarded(configMap(ns, 'settings', { zone }));
  const uidOf = async (object) => (await member.get(object)).metadata.uid;

  test('is changed by Recreate after a 403', async ({ skip }) => {
    const s = scenario({});
    await s.deploy(settings(s.ns, 'a'));
    const uid = await uidOf(settings(s.ns));
    const validation = { expression: 'object.data == oldObject.data', message: 'data.zone: field is immutable' };
    skip(!(await admitOnly(s.ns, validation, settings(s.ns, 'b'))));
    expect(await s.failure(settings(s.ns, 'b'))).toMatch(/field is immutable.*onImmutableChange: Recreate/);

    s.rules = { onImmutableChange: 'Recreate' };
    await s.deploy(settings(s.ns, 'b'));
    expect((await member.get(settings(s.ns))).data).toEqual({ zone: 'b' });
    expect(await uidOf(settings(s.ns))).not.toBe(uid);
  });

  test('is not read into the name of a webhook (simulated) that denies for another reason', async () => {
    const s = scenario({ onImmutableChange: 'Recreate' });
    await s.deploy(settings(s.ns, 'a'));
    const denial = 'admission webhook "immutable.example.com" denied the request: changes are frozen';
    onTestFinished(proxy.intercept('PATCH', pathTo(settings(s.ns)), ({ refuse }) => refuse(403, denial)));
    expect(await s.failure(settings(s.ns, 'b'))).toBe(denial);
    expect(s.verbs(settings(s.ns))).not.toContain('DELETE');
  });
});
