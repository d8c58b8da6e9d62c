import {
  describeRef,
  hubKinds,
  isKind,
  listAt,
  mapAt,
  permanentIdLabel,
  someOf,
  stringAt,
  valueAt,
  workNamespace,
} from '@flotilla/core';
import type { Json, KindInfo, Resource } from '@flotilla/core';

export type Columns = Record<string, (object: Resource) => string | undefined>;

export function age(timestamp: string | undefined, now = Date.now()): string {
  const seconds = Math.max(0, (now - Date.parse(timestamp ?? '')) / 1000);
  const [size, unit] = (
    [
      [86_400, 'd'],
      [3600, 'h'],
      [60, 'm'],
    ] as const
  ).find(([length]) => seconds >= 2 * length) ?? [1, 's'];
  return `${Math.floor(seconds / size)}${unit}`;
}

const field =
  (...path: string[]) =>
  (object: Resource) => {
    const value = valueAt(object, ...path);
    return value === undefined || typeof value === 'object' ? undefined : String(value);
  };

const condition = (type: string, part: string) => (object: Resource) =>
  stringAt(
    listAt(object, 'status', 'conditions').find((entry) => stringAt(entry, 'type') === type),
    part,
  );

const labels = ({ metadata }: Resource) =>
  Object.entries(metadata.labels ?? {})
    .map((pair) => pair.join('='))
    .join(',');

function refText(kind: string | undefined, named: Json): string {
  return describeRef({
    group: '',
    kind: kind ?? '',
    namespace: stringAt(named, 'namespace') ?? '',
    name: stringAt(named, 'name') ?? '',
  });
}

const name: Columns = { NAME: ({ metadata }) => metadata.name };
const created: Columns = { AGE: ({ metadata }) => age(metadata.creationTimestamp) };

const binding: Columns = {
  ...name,
  SCHEDULED: condition('Scheduled', 'reason'),
  APPLIED: condition('FullyApplied', 'status'),
  HEALTH: field('status', 'health'),
  CLUSTERS: (object) =>
    someOf(
      listAt(object, 'spec', 'clusters').flatMap((cluster) => stringAt(cluster, 'name') ?? []),
      5,
    ),
  ...created,
};

const special: [KindInfo, Columns][] = [
  [
    hubKinds.cluster,
    {
      ...name,
      READY: condition('Ready', 'status'),
      VERSION: field('status', 'kubernetesVersion'),
      WORKERS: field('status', 'workers'),
      AGENT: field('status', 'agent'),
      LABELS: labels,
      ...created,
    },
  ],
  [hubKinds.resourceBinding, binding],
  [hubKinds.clusterResourceBinding, binding],
  [
    hubKinds.work,
    {
      CLUSTER: ({ metadata }) => metadata.namespace?.slice(workNamespace('').length),
      OBJECT: (object) => {
        const [manifest] = listAt(object, 'spec', 'workload', 'manifests');
        return refText(stringAt(manifest, 'kind'), mapAt(manifest, 'metadata'));
      },
      STATE: field('status', 'state'),
      HEALTH: field('status', 'health'),
      ID: ({ metadata }) => metadata.labels?.[permanentIdLabel],
      ...created,
    },
  ],
  [
    hubKinds.event,
    {
      'LAST SEEN': (object) => age(stringAt(object, 'lastTimestamp')),
      REASON: field('reason'),
      OBJECT: (object) => refText(stringAt(object, 'involvedObject', 'kind'), mapAt(object, 'involvedObject')),
      COUNT: field('count'),
      MESSAGE: field('message'),
    },
  ],
];

/** `deployment.apps/web` */
export function qualifiedName({ kind, group }: KindInfo, { metadata }: Resource): string {
  return `${[kind.toLowerCase(), group].filter(Boolean).join('.')}/${metadata.name}`;
}

export function columnsFor(
  kind: KindInfo,
  { allNamespaces, wide, amongOthers }: Record<'allNamespaces' | 'wide' | 'amongOthers', boolean>,
): Columns {
  const own = special.find(([candidate]) => isKind(kind, candidate))?.[1] ?? { ...name, ...created };
  const namespace: Columns =
    allNamespaces && kind.namespaced && 'NAME' in own ? { NAMESPACE: ({ metadata }) => metadata.namespace } : {};
  const columns: Columns = { ...namespace, ...own, ...(wide && { ...name, LABELS: labels }) };
  return amongOthers && 'NAME' in columns ? { ...columns, NAME: (object) => qualifiedName(kind, object) } : columns;
}
