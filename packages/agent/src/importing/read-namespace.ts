import {
  argoPhasesOf,
  hookEventsOf,
  isHelmReleaseRecord,
  describeRef,
  isKind,
  isResource,
  joinApiVersion,
  keyOf,
  kinds,
  listAt,
  pathOf,
  refOf,
  valueAt,
} from '@flotilla/core';
import type { Resource } from '@flotilla/core';
import type { Answer } from '@flotilla/store';
import { hubKeyAnnotation } from '../joining/account.ts';
import { listItems, type Member } from '../member/member.ts';
import { annotationOf, isTerminating, nameOf } from '../member/metadata.ts';
import { ownerOf } from '../member/ownership.ts';
import { contentKinds } from '../removal/contents.ts';
import { isNamespaceDefault } from '../removal/namespace-defaults.ts';
import { asTemplate } from './clean.ts';

/** Annotations of objects that a controller keeps rewriting but does not own. Drift repair would undo each renewal. */
const generatedMarks = [
  'cert-manager.io/certificate-name',
  'control-plane.alpha.kubernetes.io/leader',
  'service.beta.openshift.io/originating-service-name',
  'reflector.v1.k8s.emberstack.com/reflected-version',
  'replicator.v1.mittwald.de/replicated-from-version',
];

/** Whether a controller made the object from another, or the object is part of a program's running state. */
function isGenerated(object: Resource, all: Map<string, Resource>): boolean {
  const ref = refOf(object);
  if (listAt(object, 'metadata', 'ownerReferences').length > 0 || isNamespaceDefault(ref, object)) return true;
  // The objects that a join created are the hub's own access.
  if (annotationOf(object, hubKeyAnnotation) !== undefined) return true;
  if (generatedMarks.some((key) => object.metadata.annotations?.[key] !== undefined)) return true;
  if (ref.group === 'coordination.k8s.io' || isHelmReleaseRecord(object)) return true;
  // A hook Job has already run, and as a template it would run again.
  if (isKind(ref, kinds.job) && hookEventsOf(object).length + argoPhasesOf(object).length > 0) return true;
  if (ref.group === '' && ref.kind === 'Endpoints')
    return valueAt(all.get(keyOf({ ...ref, kind: 'Service' })), 'spec', 'selector') !== undefined;
  if (!isKind(ref, kinds.volumeClaim)) return false;
  const stem = ref.name.replace(/-\d+$/, '');
  return [...all.values()].some((set) =>
    listAt(set, 'spec', 'volumeClaimTemplates').some((claim) => `${nameOf(claim)}-${set.metadata.name}` === stem),
  );
}

/** What people have put into one of the member's namespaces, as templates. */
export async function readNamespace(
  { connection, discovery, namespaces }: Member,
  namespace: string,
): Promise<Answer<'read'>> {
  if (namespaces?.includes(namespace) === false)
    return { error: `It was joined with --namespace ${namespaces.join(', ')} only` };
  if (!(await connection.get(pathOf(kinds.namespace, { name: namespace }))))
    return { error: `It has no namespace ${namespace}` };
  const served = await discovery.complete();
  const all = new Map<string, Resource>();
  for (const kind of contentKinds(served)) {
    for await (const item of listItems(connection, { path: pathOf(kind, { namespace }) })) {
      const object = { apiVersion: joinApiVersion(kind.group, kind.versions[0] ?? ''), kind: kind.kind, ...item };
      if (isResource(object)) all.set(keyOf(refOf(object)), object);
    }
  }

  const skipped = served.unavailableGroups.map((group) => `the API group ${group}, which is unavailable`);
  const objects = [...all.values()].filter((object) => {
    const owner = ownerOf(object, refOf(object));
    if (owner !== undefined) skipped.push(`${describeRef(refOf(object))}, which belongs to the hub ${owner}`);
    return owner === undefined && !isTerminating(object) && !isGenerated(object, all);
  });
  return { objects: objects.map(asTemplate), skipped };
}
