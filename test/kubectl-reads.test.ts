import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findPrograms } from '@flotilla/sandbox';
import { describe, expect, test } from 'vitest';
import { configMap, deployment, hubForFile, members, namespace, pathTo, policy, secret } from './harness/index.ts';
import { scratchFolder, start, uniqueName, widget, widgetDefinition, withMetadata } from './harness/index.ts';
import { outputOf } from './harness/programs.ts';
import { newToken } from './harness/tokens.ts';

const both = members.slice(0, 2);
const [hub, programs] = await Promise.all([hubForFile({ members: both }), findPrograms(['kubectl'])]);
const ns = uniqueName();
const group = `${ns}.example.com`;
const cache = scratchFolder();

const startAs = (kubeconfig, line) =>
  start(programs.kubectl, ['--kubeconfig', kubeconfig, '--cache-dir', cache, '-n', ns, ...line.split(' ')]);
const kubectl = (line) => startAs(hub.kubeconfig, line).ended;

/** A table as one map of heading to cell for each row. */
function rowsOf(text) {
  const [headings, ...rows] = text
    .trim()
    .split('\n')
    .map((line) => line.split(/ {2,}/));
  return rows.map((cells) => Object.fromEntries(headings.map((heading, index) => [heading, cells[index]])));
}
const get = async (line) => rowsOf(await outputOf(kubectl(`get ${line}`)));
const names = async (line) => (await get(line)).map(({ NAME }) => NAME);

const named = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'web', namespace: ns }, spec });
const web = deployment(ns, 'web', { replicas: 2 });
const { selector, template } = web.spec;
const once = { template: { spec: { ...template.spec, restartPolicy: 'Never' } } };
const set = named('apps/v1', 'StatefulSet', { selector, template });
const daemons = named('apps/v1', 'DaemonSet', { selector, template });
const service = named('v1', 'Service', { selector: selector.matchLabels, ports: [{ port: 80 }] });
const placed = [web, set, daemons, service];

const definition = widgetDefinition(group);
definition.spec.versions[0].additionalPrinterColumns = [
  { name: 'Size', type: 'integer', jsonPath: '.spec.size' },
  { name: 'Lid', type: 'string', jsonPath: '.spec.parts[?(@.name=="lid")].colour', priority: 1 },
];
const maps = ['a', 'b', 'c', 'd', 'e'].map((name, index) =>
  withMetadata(configMap(ns, name), { labels: { even: `${index % 2 === 0}` } }),
);
await hub.deploy([
  ...placed,
  policy(ns, 'web', placed, { placement: { clusterAffinity: { clusterNames: ['member1', 'member2'] } } }),
  namespace(ns),
  ...maps,
  secret(ns, 'web', { password: 'not-a-real-password' }),
  definition,
  widget(group, ns, 'jar', { size: 3, parts: [{ name: 'base' }, { name: 'lid', colour: 'red' }] }),
]);

describe('get', () => {
  test('shows what matters of each kind, and more with -o wide', async () => {
    const [plain, wide, services, widgets, policies, clusters, bindings, works, events] = await Promise.all(
      [
        'deploy web',
        'deploy -o wide',
        'svc',
        `widgets.${group} -o wide`,
        'pp',
        'clusters',
        'rb',
        'works -A',
        'events --field-selector involvedObject.kind=Deployment',
      ].map(get),
    );
    expect(Object.keys(plain[0])).toEqual(['NAME', 'READY', 'UP-TO-DATE', 'AVAILABLE', 'AGE', 'HEALTHY-CLUSTERS']);
    expect(wide).toMatchObject([
      { READY: '0/2', 'HEALTHY-CLUSTERS': '0/2', IMAGES: 'nginx:1.27', 'PLACED-ON': 'member1, member2' },
    ]);
    expect(services).toMatchObject([{ TYPE: 'ClusterIP', 'PORT(S)': '80/TCP', 'HEALTHY-CLUSTERS': '2/2' }]);
    expect(widgets).toMatchObject([{ NAME: 'jar', SIZE: '3', LID: 'red', 'HEALTHY-CLUSTERS': '<none>' }]);
    expect(policies).toMatchObject([
      { SELECTS: expect.stringMatching('Deployment/web'), CLUSTERS: 'member1, member2' },
    ]);
    expect(clusters).toMatchObject(both.map(({ name }) => ({ NAME: name, READY: 'True', LABELS: `name=${name}` })));
    expect(bindings[0]).toMatchObject({ SCHEDULED: 'Scheduled', APPLIED: 'True', CLUSTERS: 'member1, member2' });
    expect(works).toContainEqual(
      expect.objectContaining({ NAMESPACE: 'karmada-es-member2', OBJECT: `Service/${ns}/web`, HEALTH: 'Healthy' }),
    );
    expect(events.map(({ MESSAGE }) => MESSAGE).sort()).toEqual(both.map(({ name }) => `Applied to cluster ${name}`));
  });

  test('selects by label and field, pages, sorts and mixes kinds', async () => {
    const lines = [
      'cm -l even=true --chunk-size 2',
      'cm -l even!=true --field-selector metadata.name!=b',
      'cm --sort-by .metadata.labels.even --chunk-size 1',
      'deploy,svc --no-headers=false web',
    ];
    const [even, odd, sorted, mixed] = await Promise.all(lines.map(names));
    expect([even, odd]).toEqual([['a', 'c', 'e'], ['d']]);
    expect(sorted.slice(0, 2).sort()).toEqual(['b', 'd']);
    expect(mixed).toEqual(expect.arrayContaining(['deployment.apps/web', 'service/web']));
  });

  test('refuses a misspelt field, which would otherwise select everything for a delete', async () => {
    const { code, stderr } = await kubectl('delete cm --field-selector metadata.nmae!=a');
    expect([code, stderr]).toEqual([1, expect.stringContaining('metadata.nmae')]);
    expect((await hub.api.call('GET', '/apis/apps/v1/deployments?fieldSelector=spec.replcas!=1')).status).toBe(400);
    expect(await hub.api.list('/apis/apps/v1/deployments?fieldSelector=spec.replicas=2')).toHaveLength(1);
    expect(await hub.api.list(pathTo(maps[0], { collection: true }))).toHaveLength(maps.length);
  });

  test('reads the status subresource, which cannot be written', async () => {
    expect(await names('deploy web --subresource=status')).toEqual(['web']);
    expect(await names(`ns ${ns} --subresource=status`)).toEqual([ns]);
    const written = await kubectl('patch deploy web --subresource=status --type=merge -p {"spec":{"replicas":9}}');
    expect(written).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot be written') });
  });

  test('-w prints a row for each change', async () => {
    const watching = startAs(hub.kubeconfig, 'get secrets -w --output-watch-events');
    await watching.printed('web');
    const added = secret(ns, 'added', { one: '1' });
    await hub.api.create(added);
    await hub.api.patch(added, { stringData: { two: '2' } });
    await hub.api.delete(added);
    await watching.printed('DELETED');
    expect(
      rowsOf((await watching.stop()).stdout).map(({ EVENT, NAME, DATA }) => [EVENT, NAME, DATA].join(' ')),
    ).toEqual(['ADDED web 1', 'ADDED added 1', 'MODIFIED added 2', 'DELETED added 2']);
  });

  test('pages through Events, and -w shows a repeat and a new one', async () => {
    const whole = await outputOf(kubectl('get events -A -o name'));
    expect(whole.trim().split('\n').length).toBeGreaterThanOrEqual(placed.length * both.length);
    expect(await outputOf(kubectl('get events -A -o name --chunk-size 3'))).toBe(whole);

    const elsewhere = uniqueName();
    const fields = 'involvedObject.name=noted,source.host=member1';
    const columns = 'custom-columns=REASON:.reason,COUNT:.count';
    const deploy = (key) => hub.deploy([configMap(elsewhere, 'noted', { key })], { app: elsewhere, to: 'all' });
    await deploy('first');
    const watching = startAs(hub.kubeconfig, `get events -A -w --field-selector ${fields} -o ${columns}`);
    await watching.printed('Applied');
    await deploy('second');
    await hub.remove([configMap(elsewhere, 'noted')]);
    await watching.printed('Removed');
    const rows = rowsOf((await watching.stop()).stdout).map(({ REASON, COUNT }) => `${REASON} ${COUNT}`);
    expect(rows).toEqual(['Applied 1', 'Applied 2', 'Removed 1']);
  });

  test('-w shows a suspension that began after the watch', async () => {
    const watching = startAs(hub.kubeconfig, 'get cluster member2 -w');
    await watching.printed('member2');
    await outputOf(hub.run(['suspend', '--cluster', 'member2']));
    await watching.printed('Suspended');
    await outputOf(hub.run(['resume', '--cluster', 'member2', '--yes']));
    const rows = rowsOf((await watching.stop()).stdout);
    expect([...new Set(rows.map(({ STATE }) => STATE))]).toEqual(['<none>', 'Suspended']);
  });
});

test('describe shows events, and takes templates that leave out what a cluster would default', async () => {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const backend = { service: { name: 'web', port: { number: 80 } } };
  const azureDisk = { diskName: 'data', diskURI: 'disks/data' };
  const projected = { sources: [{ serviceAccountToken: { path: 'token' } }] };
  const pod = {
    containers: [{ name: 'web', image: 'web', livenessProbe: { grpc: { port: 80 } } }],
    volumes: [
      { name: 'token', projected },
      { name: 'data', azureDisk },
    ],
  };
  const slice = { addressType: 'IPv4', ports: [{ port: 80 }], endpoints: [{ addresses: ['10.0.0.1'] }] };
  const unplaced = [
    withMetadata(
      { ...named('discovery.k8s.io/v1', 'EndpointSlice'), ...slice },
      { labels: { 'kubernetes.io/service-name': 'web' } },
    ),
    named('v1', 'PersistentVolume', { azureDisk }),
    named('apps/v1', 'ReplicaSet', { selector, template: { ...template, spec: pod } }),
    named('v1', 'ReplicationController', { selector: selector.matchLabels, template }),
    named('v1', 'Pod', pod),
    named('v1', 'PersistentVolumeClaim', { resources: { requests: { storage: '1Gi' } } }),
    named('v1', 'ServiceAccount'),
    named('batch/v1', 'Job', once),
    named('batch/v1', 'CronJob', { schedule: '@daily', jobTemplate: { spec: { template: { spec: pod } } } }),
    named('autoscaling/v2', 'HorizontalPodAutoscaler', { scaleTargetRef, maxReplicas: 3 }),
    named('networking.k8s.io/v1', 'Ingress', { defaultBackend: backend }),
    named('networking.k8s.io/v1', 'NetworkPolicy', { podSelector: {}, ingress: [{ ports: [{ port: 80 }] }] }),
    named('policy/v1', 'PodDisruptionBudget', { selector, minAvailable: 1 }),
    { ...named('scheduling.k8s.io/v1', 'PriorityClass'), value: 1 },
    { ...named('storage.k8s.io/v1', 'StorageClass'), provisioner: 'example.com/disks' },
  ];
  await hub.client.apply(unplaced);
  const others = [...unplaced.map(({ kind }) => `${kind}/web`), 'secret/web', 'cm/a', 'pp/web', 'cluster/member1'];
  const [workloads, rest] = await Promise.all(
    ['deploy,sts,ds,svc web', [...others, `ns/${ns}`, `widgets.${group}/jar`].join(' ')].map((what) =>
      outputOf(kubectl(`describe ${what}`)),
    ),
  );
  expect(workloads.match(/Normal +Applied .* Applied to cluster member2/g)).toHaveLength(placed.length);
  expect(rest.match(/^Name:/gm)).toHaveLength(others.length + 2);
  expect(rest).not.toContain('not-a-real-password');
});

test('wait and rollout status end when the last cluster is ready, and not before', async () => {
  const counts = (replicas) => ({
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
  });
  const statuses = new Map([
    [web, { ...counts(2), conditions: [{ type: 'Available', status: 'True' }] }],
    [set, counts(1)],
    [daemons, { desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1, numberReady: 1 }],
  ]);
  const makeReady = async (member) => {
    for (const [object, status] of statuses)
      await member.patch(`${pathTo(object)}/status`, { status: { observedGeneration: 1, ...status } });
  };
  await makeReady(both[0]);
  for (const object of statuses.keys())
    await expect.poll(async () => (await hub.statusOf(object)).targets[0].health.status).toBe('Healthy');

  const rollouts = ['deploy', 'sts', 'ds'].map((kind) => startAs(hub.kubeconfig, `rollout status ${kind}/web`));
  const conditions = ['deploy/web --for=condition=Available', 'sts/web --for=jsonpath={.status.readyReplicas}=1'];
  const waits = conditions.map((condition) => startAs(hub.kubeconfig, `wait ${condition}`));
  await Promise.all(rollouts.map((rollout) => rollout.printed('Waiting for')));
  expect([...rollouts, ...waits].map(({ child }) => child.exitCode)).toEqual([null, null, null, null, null]);

  await makeReady(both[1]);
  for (const { ended } of [...rollouts, ...waits]) expect(await outputOf(ended)).toMatch(/rolled out|complete|met/);
});

test('a Pod has succeeded only once it has on every cluster', async () => {
  const [account, pod] = [
    withMetadata(named('v1', 'ServiceAccount'), { name: 'probe' }),
    withMetadata(named('v1', 'Pod', { ...once.template.spec, serviceAccountName: 'probe' }), { name: 'probe' }),
  ];
  await hub.deploy([account], { app: 'account', to: 'all' });
  await hub.deploy([pod], { app: 'probe', to: 'all' });
  const report = (member, status) => member.patch(`${pathTo(pod)}/status`, { status });
  await report(both[0], { phase: 'Succeeded' });
  await report(both[1], { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
  await expect.poll(() => get('pod probe')).toMatchObject([{ STATUS: 'Running', 'HEALTHY-CLUSTERS': '2/2' }]);
  await report(both[1], { phase: 'Succeeded' });
  await outputOf(kubectl('wait pod/probe --for=jsonpath={.status.phase}=Succeeded'));
});

describe('auth', () => {
  async function kubectlFor(role, namespaces) {
    const { name, token } = await newToken(hub, role, namespaces);
    const kubeconfig = join(scratchFolder(), 'config');
    writeFileSync(kubeconfig, readFileSync(hub.kubeconfig, 'utf8').replace(hub.api.token, token));
    return Object.assign((line) => startAs(kubeconfig, line).ended, { user: name });
  }

  test('can-i, --list and whoami tell the role and the namespaces of the token', async () => {
    const [viewer, team] = await Promise.all([kubectlFor('viewer'), kubectlFor('editor', [ns])]);
    const questions = [
      [kubectl, '* *', 'yes'],
      [viewer, 'list deploy -A', 'yes'],
      [viewer, 'create deploy', 'no'],
      [team, 'delete deploy/web', 'yes'],
      [team, 'get deploy -n other', 'no'],
      [team, 'get /metrics', 'no'],
    ];
    const [list, whoami, ...answers] = await Promise.all([
      outputOf(team('auth can-i --list')),
      outputOf(team('auth whoami')),
      ...questions.map(([as, question]) => as(`auth can-i ${String(question)}`)),
    ]);
    expect(answers.map(({ stdout }) => stdout.split(/\s/)[0])).toEqual(questions.map(([, , answer]) => answer));
    expect(list).toMatch(/^deployments\.apps .*\[get list watch create delete/m);
    expect(list).toMatch(/^clusters\.cluster\.karmada\.io .*\[get list watch\]/m);
    expect(list).not.toMatch(/^clusterroles/m);
    expect(whoami).toMatch(new RegExp(`${team.user}[^]*flotilla:editor[^]*${ns}`));
  });

  test('each answer is what the request itself gets', async () => {
    const collections = [
      ['', 'secrets', ns],
      ['', 'secrets', 'other'],
      ['', 'namespaces'],
      ['', 'events', ns],
      ['cluster.karmada.io', 'clusters'],
    ];
    const tokens = [['viewer'], ['planner'], ['editor'], ['editor', [ns]], ['admin']];
    for (const { name, api } of await Promise.all(tokens.map((token) => newToken(hub, ...token)))) {
      for (const [group, resource, namespace] of collections) {
        const base = group ? `/apis/${group}/v1alpha1` : '/api/v1';
        const path = `${base}/${namespace ? `namespaces/${namespace}/` : ''}${resource}/${group ? 'member1' : 'absent'}`;
        for (const verb of ['get', 'patch', 'delete']) {
          const review = await api.must('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', {
            spec: { resourceAttributes: { verb, group, resource, namespace } },
          });
          const patch =
            verb === 'patch'
              ? [{ metadata: { labels: { by: name } } }, { 'content-type': 'application/merge-patch+json' }]
              : [];
          const { status } = await api.call(verb.toUpperCase(), path, ...patch);
          expect(review.status.allowed, `${name} ${verb} ${path}: ${status}`).toBe(status === 200 || status === 404);
        }
      }
    }
  });

  test('--as is refused, and not passed over', async () => {
    expect(await kubectl('delete cm a --as someone')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching('impersonate'),
    });
    expect(await hub.api.get(maps[0])).toBeDefined();
  });
});
