import { trueCondition } from '../health/health.ts';
import { listAt, mapAt, numberAt, stringAt, valueAt, type Json } from '../json/value.ts';
import type { Resource } from '../objects/resource.ts';
import { created, field, named, pairs, type Cell, type Columns, type Layout } from './cells.ts';

const layout = (own: Columns, wide?: Columns): Layout => ({ usual: { ...named, ...own, ...created }, wide });

/** A member leaves out a count of zero. */
const counted = (name: string) => (object: Resource) => String(numberAt(object, 'status', name) ?? 0);

const replicas: Cell = ({ spec }) => String(numberAt(spec, 'replicas') ?? 1);
const ready: Cell = (object) => `${counted('readyReplicas')(object)}/${replicas(object)}`;

/** A cell that joins one text for each item of a list. */
const each = (path: string[], text: (item: Json) => string | undefined) => (object: Resource) =>
  listAt(object, ...path)
    .flatMap((item) => text(item) ?? [])
    .join(',');

const keysIn =
  (...maps: string[]) =>
  (object: Resource) =>
    String(new Set(maps.flatMap((map) => Object.keys(mapAt(object, map)))).size);

const reference =
  (...path: string[]) =>
  (object: Resource) =>
    ['kind', 'name'].flatMap((part) => stringAt(object, ...path, part) ?? []).join('/');

function containersAt(...podSpec: string[]): Columns {
  const of = (part: string) => each([...podSpec, 'containers'], (container) => stringAt(container, part));
  return { CONTAINERS: of('name'), IMAGES: of('image') };
}

const pods: Columns = {
  ...containersAt('spec', 'template', 'spec'),
  SELECTOR: pairs('spec', 'selector', 'matchLabels'),
};

const addresses = each(
  ['status', 'loadBalancer', 'ingress'],
  (ingress) => stringAt(ingress, 'ip') ?? stringAt(ingress, 'hostname'),
);

const ports = each(['spec', 'ports'], (port) => {
  const numbers = ['port', 'nodePort'].flatMap((name) => numberAt(port, name) ?? []);
  return `${numbers.join(':')}/${stringAt(port, 'protocol') ?? 'TCP'}`;
});

function jobState(job: Resource): string {
  const reached = ['Failed', 'Complete', 'Suspended'].find((type) => trueCondition(job, type));
  return reached ?? (valueAt(job, 'status', 'active') ? 'Running' : 'Pending');
}

const phase = field('status', 'phase');
const binding = layout({ ROLE: reference('roleRef') });

/** By `Kind.group`. */
export const builtInLayouts: Readonly<Record<string, Layout>> = {
  'Deployment.apps': layout(
    { READY: ready, 'UP-TO-DATE': counted('updatedReplicas'), AVAILABLE: counted('availableReplicas') },
    pods,
  ),
  'StatefulSet.apps': layout({ READY: ready }, pods),
  'ReplicaSet.apps': layout({ DESIRED: replicas, CURRENT: counted('replicas'), READY: counted('readyReplicas') }, pods),
  'DaemonSet.apps': layout(
    {
      DESIRED: counted('desiredNumberScheduled'),
      CURRENT: counted('currentNumberScheduled'),
      READY: counted('numberReady'),
      'UP-TO-DATE': counted('updatedNumberScheduled'),
      AVAILABLE: counted('numberAvailable'),
    },
    pods,
  ),
  'Job.batch': layout(
    {
      STATUS: jobState,
      COMPLETIONS: (job) => `${counted('succeeded')(job)}/${numberAt(job, 'spec', 'completions') ?? 1}`,
    },
    containersAt('spec', 'template', 'spec'),
  ),
  'CronJob.batch': layout(
    { SCHEDULE: field('spec', 'schedule'), SUSPEND: ({ spec }) => String(valueAt(spec, 'suspend') === true) },
    containersAt('spec', 'jobTemplate', 'spec', 'template', 'spec'),
  ),
  'Pod.': layout({ STATUS: phase }, containersAt('spec')),
  'Service.': layout(
    { TYPE: ({ spec }) => stringAt(spec, 'type') ?? 'ClusterIP', 'EXTERNAL-IP': addresses, 'PORT(S)': ports },
    { SELECTOR: pairs('spec', 'selector') },
  ),
  'ConfigMap.': layout({ DATA: keysIn('data', 'binaryData') }),
  'Secret.': layout({ TYPE: (secret) => stringAt(secret, 'type') ?? 'Opaque', DATA: keysIn('data', 'stringData') }),
  'Namespace.': layout({ STATUS: phase }),
  'PersistentVolumeClaim.': layout({
    STATUS: phase,
    REQUEST: field('spec', 'resources', 'requests', 'storage'),
    STORAGECLASS: field('spec', 'storageClassName'),
  }),
  'Ingress.networking.k8s.io': layout({
    CLASS: field('spec', 'ingressClassName'),
    HOSTS: each(['spec', 'rules'], (rule) => stringAt(rule, 'host') ?? '*'),
    ADDRESS: addresses,
  }),
  'HorizontalPodAutoscaler.autoscaling': layout({
    REFERENCE: reference('spec', 'scaleTargetRef'),
    MINPODS: ({ spec }) => String(numberAt(spec, 'minReplicas') ?? 1),
    MAXPODS: field('spec', 'maxReplicas'),
  }),
  'RoleBinding.rbac.authorization.k8s.io': binding,
  'ClusterRoleBinding.rbac.authorization.k8s.io': binding,
};
