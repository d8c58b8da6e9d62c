import { deployment, widget, widgetDefinition } from '../harness/objects.ts';

/**
 * An edit changes an object in place, and keeps a manifest valid. The same edits serve as hand edits of a live object.
 * Among a field's choices, `undefined` drops it.
 */

function put(root, [step, ...rest], value) {
  if (rest.length > 0) {
    if (value !== undefined || root[step]) put((root[step] ??= {}), rest, value);
  } else if (value === undefined) delete root[step];
  else root[step] = structuredClone(value);
}

const field =
  (path, ...choices) =>
  (root, random) =>
    put(root, path.split('.'), random.pick([...choices, undefined].map((choice) => [choice]))[0]);

/** Puts these items in place of those of that name. A list that is left empty may stay, or go. */
function putItems(holder, key, name, items, random) {
  const list = holder[key] ?? [];
  const at = list.findIndex((item) => item.name === name);
  const others = list.filter((item) => item.name !== name);
  const position = at === -1 || random.chance(0.2) ? Math.floor(random.between(0, others.length + 1)) : at;
  holder[key] = others.toSpliced(position, 0, ...items.map((item) => ({ name, ...structuredClone(item) })));
  if (holder[key].length === 0 && random.chance(0.5)) delete holder[key];
}

const item =
  (key, name, ...choices) =>
  (holder, random) =>
    putItems(holder, key, name, [random.pick([...choices, []])].flat(), random);

const within = (find, edits) => edits.map((edit) => (root, random) => edit(find(root), random));
const appOf = (pod) => pod.containers.find(({ name }) => name === 'app');

const values = [
  { value: 'one' },
  { value: 'two' },
  { value: '' },
  { valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
  { valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } },
  { valueFrom: { configMapKeyRef: { name: 'settings', key: 'mode' } } },
];
const handlers = [{ httpGet: { port: 80, path: '/up' } }, { tcpSocket: { port: 80 } }, { exec: { command: ['true'] } }];

const containerEdits = [
  (container, random) => (container.image = random.pick(['app:1', 'app:2'])),
  item('env', 'A', ...values),
  item('env', 'B', ...values),
  item('env', 'C', { value: 'one' }, [{ value: 'one' }, { value: 'two' }], [values[3], values[0]]),
  field('env', [], null),
  field('envFrom', [], [{ configMapRef: { name: 'c' } }], [{ secretRef: { name: 's' } }]),
  field('args', ['--a'], ['--a', '--b'], []),
  field('livenessProbe', ...handlers, { grpc: { port: 81 }, periodSeconds: 5 }),
  field('lifecycle.preStop', handlers[0], handlers[2]),
  field('resources', {}, { requests: { cpu: '200m' } }, { limits: { cpu: '100m', memory: '1Gi' } }),
  field('securityContext', {}, { privileged: true }, { allowPrivilegeEscalation: false, runAsUser: 5 }),
  field(
    'ports',
    [],
    [{ name: 'http', containerPort: 80 }],
    [{ name: 'http', containerPort: 8080 }],
    [
      { name: 'web', containerPort: 80 },
      { name: 'http', containerPort: 81 },
    ],
    [
      { name: 'http', containerPort: 80 },
      { name: 'again', containerPort: 80 },
    ],
    [
      { name: 'dns', containerPort: 53, protocol: 'UDP' },
      { name: 'dns-tcp', containerPort: 53 },
    ],
  ),
];

function volume(pod, random) {
  const name = random.pick(['data', 'cache']);
  const source = random.pick([[], { emptyDir: {} }, { configMap: { name: 'c' } }, { secret: { secretName: 's' } }]);
  const volumes = [source].flat();
  const mounts = volumes.length > 0 && random.chance(0.7) ? [{ mountPath: `/${name}` }] : [];
  putItems(pod, 'volumes', name, volumes, random);
  putItems(appOf(pod), 'volumeMounts', name, mounts, random);
}

const podEdits = [
  ...within(appOf, containerEdits),
  volume,
  volume,
  item('containers', 'helper', { image: 'helper:1' }, { image: 'helper:2', args: ['-v'] }),
  item('initContainers', 'setup', { image: 'setup:1' }, { image: 'setup:1', restartPolicy: 'Always' }),
  item('imagePullSecrets', 'registry', {}, [{}, {}]),
  field('affinity', {}, null, {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight: 1, preference: { matchExpressions: [{ key: 'a', operator: 'Exists' }] } },
      ],
    },
  }),
  field('nodeSelector', {}, { disk: 'ssd' }, { zone: 'a' }),
  field('tolerations', [], [{ key: 'spot', operator: 'Exists' }]),
  field('serviceAccountName', 'one', 'two'),
  field(
    'securityContext',
    {},
    { fsGroup: 2 },
    { seccompProfile: { type: 'RuntimeDefault' } },
    {
      seccompProfile: { type: 'Localhost', localhostProfile: 'p.json' },
    },
  ),
];

const metadataEdits = [field('metadata.labels.tier', 'a', 'b', ''), field('metadata.annotations.note', 'a', 'b')];

/** What another manager applies to a pod. Some of it stands beside any manifest, and some only beside certain ones. */
const podAdditions = [
  { containers: [{ name: 'proxy', image: 'proxy:1' }] },
  { containers: [{ name: 'logs', image: 'logs:1', volumeMounts: [{ name: 'data', mountPath: '/logs' }] }] },
  { containers: [{ name: 'app', env: [{ name: 'THEIRS', value: '1' }] }] },
  { containers: [{ name: 'app', ports: [{ name: 'http', containerPort: 9090 }] }] },
  { containers: [{ name: 'app', volumeMounts: [{ name: 'cache', mountPath: '/theirs' }] }] },
  { containers: [{ name: 'app', resources: { limits: { memory: '2Gi' } } }] },
  { securityContext: { runAsGroup: 7 } },
];

function workload(kind, strategyEdit) {
  return {
    first: (ns, name) => ({ ...deployment(ns, name), kind }),
    edits: [
      ...within(({ spec }) => spec.template.spec, podEdits),
      ...metadataEdits,
      strategyEdit,
      field('spec.minReadySeconds', 0, 5),
      field('spec.template.metadata.annotations', {}, null, { a: '1' }, { b: '2' }),
    ],
    additions: podAdditions.map((spec) => ({ template: { spec } })),
  };
}

const cronJob = {
  first: (ns, name) => {
    const template = { spec: { ...deployment(ns, name).spec.template.spec, restartPolicy: 'Never' } };
    const spec = { schedule: '0 0 * * *', jobTemplate: { spec: { template } } };
    return { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name, namespace: ns }, spec };
  },
  edits: [
    ...within(({ spec }) => spec.jobTemplate.spec.template.spec, podEdits),
    field('spec.suspend', true, false),
    field('spec.concurrencyPolicy', 'Forbid', 'Allow'),
  ],
  additions: podAdditions.map((spec) => ({ jobTemplate: { spec: { template: { spec } } } })),
};

/** Sets one of these groups of fields, and drops the fields of the others. */
const oneOf =
  (...groups) =>
  ({ spec }, random) => {
    for (const key of groups.flatMap(Object.keys)) delete spec[key];
    Object.assign(spec, structuredClone(random.pick(groups)));
  };

const service = {
  first: (ns, name) => {
    const spec = { ports: [{ name: 'http', port: 80 }] };
    return { apiVersion: 'v1', kind: 'Service', metadata: { name, namespace: ns }, spec };
  },
  edits: [
    ...metadataEdits,
    field('spec.selector', { app: 'a' }, { app: 'b', track: 'stable' }),
    oneOf(
      {},
      { type: 'ClusterIP' },
      { type: 'NodePort' },
      { type: 'NodePort', externalTrafficPolicy: 'Local' },
      { type: 'LoadBalancer', externalTrafficPolicy: 'Local' },
      { type: 'LoadBalancer', allocateLoadBalancerNodePorts: false, loadBalancerSourceRanges: ['192.0.2.0/24'] },
      { type: 'ExternalName', externalName: 'db.example.com' },
    ),
    oneOf(
      {},
      { sessionAffinity: 'None' },
      { sessionAffinity: 'ClientIP' },
      { sessionAffinity: 'ClientIP', sessionAffinityConfig: { clientIP: { timeoutSeconds: 60 } } },
    ),
    oneOf(
      { ports: [{ port: 80 }] },
      { ports: [{ name: 'http', port: 80, targetPort: 'web' }] },
      { ports: [{ name: 'http', port: 8080 }] },
      {
        ports: [
          { name: 'web', port: 80, targetPort: 8000 },
          { name: 'http', port: 81 },
        ],
      },
      {
        ports: [
          { name: 'dns', port: 53, protocol: 'UDP' },
          { name: 'dns-tcp', port: 53 },
        ],
      },
    ),
  ],
  additions: [
    { ports: [{ name: 'metrics', port: 9100 }] },
    { ports: [{ name: 'web', port: 9200 }] },
    { loadBalancerSourceRanges: ['198.51.100.0/24'] },
    { publishNotReadyAddresses: true },
  ],
};

const text = { type: 'string' };
const struct = (properties, rules = {}) => ({ type: 'object', properties, ...rules });
const rule = (expression) => ({ 'x-kubernetes-validations': [{ rule: expression }] });

/** A Widget has choices that exclude each other by `oneOf` and by CEL, a default, and a list of each type. */
export function choosyWidgetDefinition(group) {
  const definition = widgetDefinition(group);
  const source = struct(
    { git: struct({ url: text, ref: { ...text, default: 'main' } }), image: text, note: text },
    { oneOf: [{ required: ['git'] }, { required: ['image'] }] },
  );
  const route = struct({ name: text, host: text, address: text }, { required: ['name'] });
  const spec = struct(
    {
      source,
      size: { type: 'integer' },
      autoscale: struct({ most: { type: 'integer' } }),
      settings: { type: 'object', additionalProperties: text },
      steps: { type: 'array', items: text },
      tags: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
      routes: {
        type: 'array',
        items: { ...route, ...rule('!(has(self.host) && has(self.address))') },
        'x-kubernetes-list-type': 'map',
        'x-kubernetes-list-map-keys': ['name'],
      },
    },
    rule('!(has(self.size) && has(self.autoscale))'),
  );
  definition.spec.versions[0].schema.openAPIV3Schema = struct({ spec });
  return definition;
}

const custom = (group) => ({
  first: (ns, name) => widget(group, ns, name, { source: { image: 'a' } }),
  edits: [
    ...metadataEdits,
    field('spec.source', { image: 'a' }, { git: { url: 'a' } }, { git: { url: 'b', ref: 'v1' } }),
    oneOf({}, { size: 0 }, { size: 3 }, { autoscale: {} }, { autoscale: { most: 5 } }),
    field('spec.settings', {}, { a: '1' }, { a: '', b: '2' }, null),
    field('spec.steps', [], ['a', 'b'], ['b', 'a']),
    field('spec.tags', [], ['a'], ['b', 'a']),
    ...within(
      ({ spec }) => spec,
      ['a', 'b'].map((name) => item('routes', name, {}, { host: 'h' }, { address: 'a' })),
    ),
  ],
  additions: [
    { routes: [{ name: 'theirs', host: 'h' }] },
    { settings: { theirs: '1' } },
    { tags: ['theirs'] },
    { source: { note: 'theirs' } },
    { autoscale: { most: 9 } },
  ],
});

const rolling = (rollingUpdate) => [
  { rollingUpdate },
  { type: 'RollingUpdate' },
  { type: 'RollingUpdate', rollingUpdate },
];

/** For each kind: its first manifest, its edits, and the specs that another manager may apply. */
export function subjectsFor(group) {
  const onDelete = { type: 'OnDelete' };
  return {
    deployment: workload('Deployment', field('spec.strategy', {}, { type: 'Recreate' }, ...rolling({ maxSurge: 2 }))),
    stateful: workload('StatefulSet', field('spec.updateStrategy', onDelete, ...rolling({ partition: 1 }))),
    daemon: workload('DaemonSet', field('spec.updateStrategy', onDelete, ...rolling({ maxUnavailable: 2 }))),
    cron: cronJob,
    service,
    widget: custom(group),
  };
}
