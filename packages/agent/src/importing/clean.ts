import {
  covers,
  fieldOwners,
  groupKindOf,
  isClusterController,
  isKind,
  isResource,
  kinds,
  listAt,
  mapAt,
  omitAt,
  Schema,
  stringAt,
  helmReleaseAnnotations,
  unboundClaim,
  withoutOrigin,
  withoutPath,
} from '@flotilla/core';
import type { JsonObject, KeyedPath, Resource } from '@flotilla/core';

/** Annotations that a cluster's controllers keep for themselves. */
const bookkeeping =
  /^((pv|volume|volume\.beta|endpoints|autoscaling\.alpha)\.kubernetes\.io\/|deprecated\.daemonset\.|kubernetes\.io\/service-account\.uid$|batch\.kubernetes\.io\/job-tracking$)/;

/** The keys that OpenShift keeps writing into a user's ConfigMap, by the label or annotation that asks for each. */
const injectedKeys = {
  'service.beta.openshift.io/inject-cabundle': 'service-ca.crt',
  'config.openshift.io/inject-trusted-cabundle': 'ca-bundle.crt',
};

function injectedInto({ kind, metadata }: Resource): string[] {
  const marks = { ...metadata.labels, ...metadata.annotations };
  return Object.entries(injectedKeys).flatMap(([mark, key]) =>
    kind === 'ConfigMap' && marks[mark] === 'true' ? key : [],
  );
}

/** The fields that the cluster allocates unless someone has chosen a value. */
function allocatedPaths(live: Resource): KeyedPath[] {
  const kind = groupKindOf(live);
  const inSpec = (...fields: string[]) => fields.map((field) => ['spec', field]);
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

/** OpenShift gives each service account a Secret for the cluster's own registry. */
function withoutRegistrySecret(account: JsonObject, name: string): JsonObject {
  const own = listAt(account, 'imagePullSecrets').filter(
    (secret) => !stringAt(secret, 'name')?.startsWith(`${name}-dockercfg-`),
  );
  return own.length > 0 ? { ...account, imagePullSecrets: own } : omitAt(account, [], ['imagePullSecrets']);
}

/** Turns a live object into a template: what people wrote, without the fields that this cluster added. */
export function asTemplate(live: Resource): Resource {
  const people = fieldOwners(live).filter(({ manager }) => !isClusterController(manager));
  const isChosen = (path: KeyedPath) => people.some((owner) => covers(owner, path));
  const annotations = Object.keys(live.metadata.annotations ?? {}).filter(
    (key) => bookkeeping.test(key) && !isChosen(['metadata', 'annotations', key]),
  );

  const unbound = isKind(groupKindOf(live), kinds.volumeClaim) ? unboundClaim(live) : live;
  let body: JsonObject = omitAt(withoutOrigin(unbound, false), ['metadata'], ['finalizers', 'generateName']);
  // With Helm's annotations, a Helm upgrade on the member would take the object back.
  body = omitAt(body, ['metadata', 'annotations'], [...annotations, ...Object.values(helmReleaseAnnotations)]);
  body = omitAt(body, ['data'], injectedInto(live));
  for (const path of allocatedPaths(live)) if (!isChosen(path)) body = mapAt(withoutPath(body, path, Schema.unknown));
  if (isKind(groupKindOf(live), kinds.serviceAccount)) body = withoutRegistrySecret(body, live.metadata.name);
  if (body.type === 'kubernetes.io/service-account-token') body = omitAt(body, [], ['data']);
  return isResource(body) ? body : live;
}
