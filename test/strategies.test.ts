import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseYaml } from '@flotilla/core';
import { describe, expect, test, vi } from 'vitest';
import {
  applyPolicyFor,
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  namespace,
  pathTo,
  proxyForFile,
  root,
  Scenario,
  secret,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
  writingStrategies,
} from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const scenario = (rules) => new Scenario(hub, proxy, rules);

const group = `${uniqueName()}.example.com`;
const containersOf = (object) => object.spec.template.spec.containers;

const knativeFolder = join(root, '../shared/corpus/apps/knative-service');
const hasKnative = existsSync(knativeFolder);
const readKnative = (file) => parseYaml(readFileSync(join(knativeFolder, file), 'utf8'), file);

function knativeService(ns) {
  return { ...withMetadata(readKnative('examples/service.yaml'), { namespace: ns }), apiVersion: `${group}/v1` };
}

function knativeDefinition() {
  return edited(readKnative('crds/service.yaml'), ({ metadata, spec }) => {
    metadata.name = `services.${group}`;
    spec.group = group;
    spec.names = { kind: spec.names.kind, plural: spec.names.plural };
  });
}

const timed = edited(widgetDefinition(group), ({ spec }) => {
  spec.versions[0].schema.openAPIV3Schema.properties = {
    spec: {
      type: 'object',
      'x-kubernetes-preserve-unknown-fields': true,
      properties: { at: { type: 'string', format: 'date-time' }, mode: { type: 'string', default: 'fast' } },
    },
  };
});
await hub.deploy([timed, ...(hasKnative ? [knativeDefinition()] : [])], { app: 'definitions', to: 'all' });

const workloads = [
  { kind: 'a Deployment', make: (ns) => deployment(ns, 'web'), absent: false },
  { kind: "the corpus's Knative Service", make: knativeService, absent: !hasKnative },
];
const updateVerbs = { ServerSideApply: 'APPLY', Update: 'PUT', MergePatch: 'MERGE', ThreeWayMerge: 'MERGE' };

describe.concurrent.each(writingStrategies)('%s', (strategy) => {
  describe.each(workloads)('on $kind', ({ make, absent }) => {
    test.skipIf(absent)('creates, updates by its own verb, and reads again after a conflict', async () => {
      const s = scenario({ strategy });
      const version = (image) => edited(make(s.ns), (object) => (containersOf(object)[0].image = image));
      const object = version('app:1');
      await s.deploy(object);
      const { uid } = (await member.get(object)).metadata;
      await s.deploy(version('app:2'));
      expect(s.verbs(object)).toEqual(['APPLY', updateVerbs[strategy]]);

      const held = proxy.hold(strategy === 'Update' ? 'PUT' : 'PATCH', pathTo(object));
      await s.submit(version('app:3'));
      const write = await held;
      await member.patch(object, { metadata: { labels: { rival: 'yes' } } });
      expect(await write.forward()).toBe(409);
      await hub.settled([object]);

      const live = await member.get(object);
      expect(live.metadata).toMatchObject({ uid, labels: { rival: 'yes' } });
      expect(containersOf(live)[0].image).toBe('app:3');
      await s.expectQuiet();
    });

    test.skipIf(absent)('removes what the template dropped, and leaves what others added', async () => {
      const s = scenario({ strategy });
      const plain = edited(make(s.ns), (object) => (containersOf(object)[0].env = [{ name: 'KEPT', value: '1' }]));
      await s.deploy(
        edited(withMetadata(plain, { labels: { dropped: '1' }, annotations: { dropped: '1' } }), (object) => {
          object.spec.template.spec.serviceAccountName = 'dropped';
          object.spec.template.metadata = { ...object.spec.template.metadata, annotations: { dropped: '1' } };
          containersOf(object)[0].env.push({ name: 'DROPPED', value: '1' });
          containersOf(object)[0].readinessProbe = { httpGet: { port: 80 } };
        }),
      );
      const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: 'abc' };
      const theirs = { finalizers: ['example.com/theirs'], ownerReferences: [owner] };
      await member.patch(plain, {
        metadata: { labels: { theirs: '1' }, annotations: { theirs: '1' }, ...theirs },
        spec: { template: { metadata: { annotations: { theirs: '1' } }, spec: { enableServiceLinks: false } } },
      });

      await s.deploy(plain);
      const { metadata, spec } = await member.get(plain);
      expect(JSON.stringify({ spec, ...metadata, managedFields: [] })).not.toMatch(/dropped|readinessProbe/i);
      expect(metadata).toMatchObject({ labels: { theirs: '1' }, annotations: { theirs: '1' }, ...theirs });
      expect(spec.template).toMatchObject({
        metadata: { annotations: { theirs: '1' } },
        spec: { enableServiceLinks: false, containers: [{ env: [{ name: 'KEPT' }] }] },
      });
      await s.expectQuiet();
    });

    test.skipIf(absent)('writes nothing for a quantity that is spelled another way', async () => {
      const s = scenario({ strategy });
      const limited = (limits) => edited(make(s.ns), (object) => (containersOf(object)[0].resources = { limits }));
      await s.deploy(limited({ cpu: '1000m', memory: '1024Mi' }));
      await s.expectQuiet(() => s.deploy(limited({ cpu: 1, memory: '1Gi' })));
    });
  });

  test('of a dropped struct, leaves the field that someone else set', async () => {
    const s = scenario({ strategy });
    const plain = deployment(s.ns, 'web');
    await s.deploy(edited(plain, ({ spec }) => (spec.template.spec.securityContext = { runAsUser: 1 })));
    await member.patch(plain, { spec: { template: { spec: { securityContext: { fsGroup: 2 } } } } });
    await s.deploy(plain);
    expect((await member.get(plain)).spec.template.spec.securityContext).toEqual({ fsGroup: 2 });
  });

  test('drops a probe whole, though someone else has tuned it', async () => {
    const s = scenario({ strategy });
    const plain = deployment(s.ns, 'web');
    await s.deploy(edited(plain, (object) => (containersOf(object)[0].livenessProbe = { tcpSocket: { port: 80 } })));
    const tuning = [{ op: 'add', path: '/spec/template/spec/containers/0/livenessProbe/timeoutSeconds', value: 9 }];
    await member.must('PATCH', plain, tuning, { 'content-type': 'application/json-patch+json' });
    await s.deploy(plain);
    expect(containersOf(await member.get(plain))[0].livenessProbe).toBeUndefined();
  });

  test('changes and drops a service account that is set under its older name', async () => {
    const s = scenario({ strategy });
    for (const serviceAccount of ['first', 'second', undefined]) {
      const web = edited(deployment(s.ns, 'web'), ({ spec }) => (spec.template.spec.serviceAccount = serviceAccount));
      await s.deploy(web);
      expect((await member.get(web)).spec.template.spec.serviceAccountName).toBe(serviceAccount);
    }
  });

  test("takes a ConfigMap's data as text", async () => {
    const s = scenario({ strategy });
    await s.deploy(configMap(s.ns, 'text', { cpu: '1000m', at: '2030-01-01T12:00:00Z' }));
    const next = configMap(s.ns, 'text', { cpu: '1', at: '2030-01-01T13:00:00+01:00', empty: '' });
    await s.deploy(next);
    expect((await member.get(next)).data).toEqual(next.data);
  });

  test('writes nothing for another time zone, an equivalent selector, or what is empty', async () => {
    const s = scenario({ strategy });
    const budget = (selector) => ({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'web', namespace: s.ns },
      spec: { minAvailable: 1, selector },
    });
    const web = deployment(s.ns, 'web');
    const objects = [
      widget(group, s.ns, 'w', { at: '2030-01-01T12:00:00Z' }),
      budget({ matchLabels: { a: 'b' } }),
      web,
    ];
    await s.deploy(...objects);
    await s.expectQuiet(() =>
      s.deploy(
        widget(group, s.ns, 'w', { at: '2030-01-01T13:00:00+01:00' }),
        budget({ matchExpressions: [{ key: 'a', operator: 'In', values: ['b'] }] }),
        edited(web, ({ spec }) => {
          Object.assign(spec.template.spec, { volumes: [], nodeSelector: {}, tolerations: [], affinity: null });
          Object.assign(spec.template.spec.containers[0], { args: [], env: [] });
        }),
      ),
    );
  });

  test("is quiet about the server's defaults, in lists without keys too", async () => {
    const s = scenario({ strategy });
    const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } };
    const set = edited(deployment(s.ns, 'db'), (object) => {
      object.kind = 'StatefulSet';
      object.spec.volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim }];
      object.spec.template.spec.hostNetwork = false;
      containersOf(object)[0].ports = [{ containerPort: 80 }];
      containersOf(object)[0].env = [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }];
    });
    await s.deploy(set, widget(group, s.ns, 'w'));
    await s.expectQuiet();
    await s.deploy(edited(set, ({ spec }) => (spec.replicas = 2)));
    expect((await member.get(set)).spec.replicas).toBe(2);
    await s.expectQuiet();
  });

  test('leaves an empty list that the control plane fills (simulated)', async () => {
    const s = scenario({ strategy });
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: s.ns },
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { aggregate: s.ns } }] },
      rules: [],
    };
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    await s.deploy(role);
    await s.expectQuiet(() =>
      member.patch(`${pathTo(role)}?fieldManager=clusterrole-aggregation-controller`, { rules }),
    );
    await s.deploy(withMetadata(role, { labels: { next: 'yes' } }));
    expect(await member.get(role)).toMatchObject({ metadata: { labels: { next: 'yes' } }, rules });
  });

  test('fails an immutable change clearly, and recreates once the policy says so', async () => {
    const s = scenario({ strategy });
    const first = deployment(s.ns, 'web');
    const next = edited(first, ({ spec }) => {
      spec.selector.matchLabels = spec.template.metadata.labels = { app: 'other' };
    });
    await s.deploy(first);
    const { uid } = (await member.get(first)).metadata;
    expect(await s.failure(next)).toMatch(/immutable field \(spec\.selector.*onImmutableChange: Recreate/);
    expect(s.verbs(first)).not.toContain('DELETE');

    s.rules.onImmutableChange = 'Recreate';
    await s.deploy(next);
    const live = await member.get(next);
    expect(live.spec.selector).toEqual(next.spec.selector);
    expect(live.metadata.uid).not.toBe(uid);
  });
});

describe.concurrent('Recreate', () => {
  const storage = { storage: '1Gi' };
  const accessModes = ['ReadWriteOnce'];

  test.each([
    [
      'PersistentVolumeClaim',
      (ns, storageClassName) => ({
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name: 'data', namespace: ns },
        spec: { accessModes, resources: { requests: storage }, storageClassName },
      }),
    ],
    [
      'PersistentVolume',
      (name, folder) => ({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name },
        spec: { accessModes, capacity: storage, hostPath: { path: `/${folder}` } },
      }),
    ],
    [
      'CustomResourceDefinition',
      (ns, version) =>
        edited(widgetDefinition(`${ns}.example.com`), ({ spec }) => (spec.names.kind = `Widget${version}`)),
    ],
  ])('never deletes a %s', async (kind, make) => {
    const s = scenario({ onImmutableChange: 'Recreate' });
    await s.deploy(make(s.ns, 'a'));
    expect(await s.failure(make(s.ns, 'b'))).toContain(`a ${kind} is never recreated`);
    expect(s.verbs(make(s.ns, 'a'))).not.toContain('DELETE');
  });

  test.each([
    ['an immutable ConfigMap', (ns, key) => ({ ...configMap(ns, 'fixed', { key }), immutable: true })],
    ["a Secret's type", (ns, type) => ({ ...secret(ns, 'typed', { key: 'value' }), type: `example.com/${type}` })],
    [
      "a binding's role",
      (ns, name) => ({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'RoleBinding',
        metadata: { name: 'binding', namespace: ns },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
      }),
    ],
    [
      "a StatefulSet's service",
      (ns, serviceName) => ({ ...deployment(ns, 'db', { serviceName }), kind: 'StatefulSet' }),
    ],
  ])('changes %s', async (_, make) => {
    const s = scenario({ onImmutableChange: 'Recreate' });
    await s.deploy(make(s.ns, 'view'));
    await s.deploy(make(s.ns, 'edit'));
    expect(s.verbs(make(s.ns, 'edit'))).toEqual(['APPLY', 'APPLY', 'DELETE', 'APPLY']);
  });
});

describe.concurrent('changing strategy keeps the UID and leaves no stale field', () => {
  const all = [...writingStrategies, 'CreateOnly', 'ReadOnly'];
  const pairs = all.flatMap((from) => writingStrategies.filter((to) => to !== from).map((to) => [from, to]));

  test.each(pairs)('%s to %s', async (from, to) => {
    const s = scenario({ strategy: from === 'ReadOnly' ? 'Update' : from });
    const having = (...names) =>
      edited(deployment(s.ns, 'web'), (object) => {
        object.metadata.labels = Object.fromEntries(names.map((name) => [name, 'x']));
        containersOf(object)[0].env = names.map((name) => ({ name, value: 'x' }));
      });
    const expectOnly = async (...names) => {
      await s.deploy(having(...names));
      const live = await member.get(having());
      expect(live.metadata.uid).toBe(uid);
      expect(Object.keys(live.metadata.labels).filter((label) => !label.includes('/'))).toEqual(names);
      expect(containersOf(live)[0].env.map(({ name }) => name)).toEqual(names);
    };
    await s.deploy(having('a', 'b'));
    const { uid } = (await member.get(having())).metadata;
    s.rules.strategy = from;
    await s.deploy(having('a', 'b', 'c', 'd'));

    s.rules.strategy = to;
    await expectOnly('b', 'd', 'e');
    await expectOnly('e');
  });
});

describe.concurrent('MergePatch', () => {
  const loggedPatches = (ns) =>
    (hub.process.stdout + hub.process.stderr)
      .split('\n')
      .filter((line) => line.includes('Sending a merge patch') && line.includes(ns));

  test('sends only what changed, and logs it', async () => {
    const s = scenario({ strategy: 'MergePatch' });
    await s.deploy(configMap(s.ns, 'settings', { same: '1', changed: '1', dropped: '1' }));
    const next = configMap(s.ns, 'settings', { same: '1', changed: 'second' });
    await s.deploy(next);
    expect(JSON.parse(s.writes(next).at(-1).body)).toEqual({
      data: { changed: 'second', dropped: null },
      metadata: { uid: expect.any(String), resourceVersion: expect.any(String) },
    });
    await vi.waitFor(() => expect(loggedPatches(s.ns)).toEqual([expect.stringContaining('second')]));
  });

  test("masks a Secret's values in the log", async () => {
    const s = scenario({ strategy: 'MergePatch' });
    await s.deploy(secret(s.ns, 'login', { password: 'first-hunter' }));
    await s.deploy(secret(s.ns, 'login', { password: 'second-hunter' }));
    await vi.waitFor(() => expect(loggedPatches(s.ns)).toEqual([expect.stringMatching(/password\W+\*\*\*/)]));
    for (const value of ['hunter', btoa('first-hunter'), btoa('second-hunter')])
      expect(hub.process.stdout + hub.process.stderr).not.toContain(value);
  });
});

describe.concurrent('ThreeWayMerge', () => {
  const schemaless = (ns) => widget(group, ns, 'w', deployment(ns, 'w').spec);

  describe.each([...workloads, { kind: 'a custom resource with no schema', make: schemaless }])(
    'on $kind',
    ({ make, absent }) => {
      test.skipIf(absent)('keeps an injected sidecar (simulated)', async () => {
        const s = scenario({ strategy: 'ThreeWayMerge' });
        const object = make(s.ns);
        await s.deploy(object);
        const containers = [{ name: 'proxy', image: 'proxy:1' }, ...containersOf(await member.get(object))];
        await s.expectQuiet(() => member.patch(object, { spec: { template: { spec: { containers } } } }));

        await s.deploy(edited(object, (next) => (containersOf(next)[0].image = 'app:2')));
        expect(containersOf(await member.get(object)).map(({ image }) => image)).toEqual(['proxy:1', 'app:2']);
      });
    },
  );

  test("takes over from kubectl's annotation, and leaves no Secret value in one", async () => {
    const s = scenario({ strategy: 'ThreeWayMerge' });
    const old = secret(s.ns, 'login', { password: 'old-value', dropped: 'old-value' });
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(old) };
    await member.create(namespace(s.ns));
    await member.create({ ...withMetadata(old, { annotations }), data: { theirs: btoa('theirs') } });

    const next = secret(s.ns, 'login', { password: 'new-value' });
    await hub.deploy([next, applyPolicyFor(s.ns, [next], s.rules)], { app: s.ns, to: 'all', adopt: true });
    const { data, metadata } = await member.get(next);
    expect(data).toEqual({ password: btoa('new-value'), theirs: btoa('theirs') });
    expect(Object.keys(metadata.annotations)).toEqual(['flotilla.dev/object']);
  });
});

describe.concurrent('CreateOnly', () => {
  test.each(workloads.filter(({ absent }) => !absent))('creates $kind once, and never updates', async ({ make }) => {
    const s = scenario({ strategy: 'CreateOnly' });
    const object = make(s.ns);
    await s.deploy(object);
    await s.expectQuiet(async () => {
      const containers = [{ name: 'app', image: 'by-hand' }];
      await member.patch(object, { spec: { template: { spec: { containers } } } });
      await s.deploy(withMetadata(object, { labels: { next: 'yes' } }));
    });
    expect(s.verbs(object)).toEqual(['APPLY']);
  });
});

describe.concurrent('ReadOnly', () => {
  test("reports another's object, and neither writes nor deletes it", async () => {
    const s = scenario({ strategy: 'ReadOnly' });
    const object = deployment(s.ns, 'web');
    await s.deploy(object);
    expect((await s.targetOf(object)).health).toMatchObject({
      status: 'Unknown',
      reason: expect.stringContaining('does not exist'),
    });
    expect(await member.get(namespace(s.ns))).toBeUndefined();

    await member.create(namespace(s.ns));
    await member.create(deployment(s.ns, 'web', { image: 'theirs' }));
    const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    const live = await member.patch(`${pathTo(object)}/status`, { status });
    await vi.waitFor(async () => expect((await s.targetOf(object)).health.status).toBe('Healthy'), 10_000);

    await hub.remove([object]);
    expect(s.verbs(object)).toEqual([]);
    expect(await member.get(object)).toEqual(live);
  });

  test('does not delete what an earlier strategy created', async () => {
    const s = scenario({ strategy: 'Update' });
    const object = configMap(s.ns, 'settings');
    await s.deploy(object);
    s.rules.strategy = 'ReadOnly';
    await s.deploy(configMap(s.ns, 'settings', { key: 'next' }));
    await hub.remove([object]);
    expect(s.verbs(object)).toEqual(['APPLY']);
  });
});
