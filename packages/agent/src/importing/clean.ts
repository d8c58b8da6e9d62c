import {
  covers,
  fieldOwners,
  groupKindOf,
  isKind,
  isResource,
  kinds,
  listAt,
  mapAt,
  omitAt,
  Schema,
  stringAt,
  withoutOrigin,
  withoutPath,
} from '@flotilla/core';
import type { JsonObject, KeyedPath, Resource } from '@flotilla/core';

const isController = (manager: string) => /^(kube-|kubelet$|k3s$|clusterrole-aggregation)/.test(manager);

/** Annotations that a cluster's controllers keep for themselves. */
const bookkeeping =
  /^((pv|volume|volume\.beta|endpoints|autoscaling\.alpha)\.kubernetes\.io\/|deprecated\.daemonset\.|kubernetes\.io\/service-account\.uid$|batch\.kubernetes\.io\/job-tracking$)/;

/** The fields that the cluster fills in unless someone has chosen a value. */
function allocatedPaths(live: Resource): KeyedPath[] {
  const kind = groupKindOf(live);
  const inSpec = (...fields: string[]) => fields.map((field) => ['spec', field]);
  if (isKind(kind, kinds.volumeClaim)) return inSpec('volumeName', 'storageClassName');
  if (isKind(kind, kinds.serviceAccount)) return [['secrets']];
  if (kind.group === '' && kind.kind === 'Pod') return inSpec('nodeName');
  if (!isKind(kind, kinds.service)) return [];
  const nodePorts = listAt(live, 'spec', 'ports').map((port) => {
    const keys = { port: mapAt(port).port, protocol: mapAt(port).protocol };
    return ['spec', 'ports', { keys }, 'nodePort'];
  });
  const addresses = stringAt(live, 'spec', 'clusterIP') === 'None' ? ['clusterIPs'] : ['clusterIP', 'clusterIPs'];
  return [...inSpec(...addresses, 'ipFamilies', 'ipFamilyPolicy', 'healthCheckNodePort'), ...nodePorts];
}

/** A live object as a template: what people wrote, without what this one cluster made of it. */
export function asTemplate(live: Resource): Resource {
  const people = fieldOwners(live).filter(({ manager }) => !isController(manager));
  const isChosen = (path: KeyedPath) => people.some((owner) => covers(owner, path));
  const annotations = Object.keys(live.metadata.annotations ?? {}).filter(
    (key) => bookkeeping.test(key) && !isChosen(['metadata', 'annotations', key]),
  );

  let body: JsonObject = omitAt(withoutOrigin(live, false), ['metadata'], ['finalizers', 'generateName']);
  body = omitAt(body, ['metadata', 'annotations'], annotations);
  for (const path of allocatedPaths(live)) if (!isChosen(path)) body = mapAt(withoutPath(body, path, Schema.unknown));
  if (body.type === 'kubernetes.io/service-account-token') body = omitAt(body, [], ['data']);
  return isResource(body) ? body : live;
}
