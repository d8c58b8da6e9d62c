import { isEmpty, isKind, kinds, mapAt, sameJson, valueAt } from '@flotilla/core';
import type { Difference, Json, KeyedPath } from '@flotilla/core';
import { locateIn } from '../fields/locate.ts';
import type { Versions } from './additions.ts';
import { otherManagerTypeOf } from './managers.ts';
import { grantsPrivileges } from './privileges.ts';

/** What charts write where an injector will put a certificate: base64 of a newline, or of a literal `\n`. */
const bundlePlaceholders = new Set<Json | undefined>(['Cg==', 'XG4=']);

/** The annotations by which an object asks cert-manager or OpenShift for a CA bundle. */
const bundleRequests = /^cert-manager\.io\/inject-|^service\.(alpha|beta)\.openshift\.io\/inject-cabundle$/;

function isFilledIn({ path, wanted }: Difference, { kind, manifest, last, live, schema }: Versions): boolean {
  if (kind.kind === 'ClusterRole' && live.aggregationRule && path[0] === 'rules') return true;
  // Dropping a blank field from the template must not remove the value that was filled in.
  const place = wanted === undefined && last && locateIn(last, path, schema);
  const written = place ? valueAt(last, ...place) : wanted;
  const isBlank = isEmpty(written) || written === '';
  if (path.at(-1) === 'caBundle') {
    const isRequested = Object.keys(mapAt(manifest, 'metadata', 'annotations')).some((key) => bundleRequests.test(key));
    return isBlank || bundlePlaceholders.has(written) || (isRequested && otherManagerTypeOf(live, path) === 'Platform');
  }
  // A bound claim cannot be unbound, whoever bound it.
  if (isKind(kind, kinds.volumeClaim) && sameJson(path, ['spec', 'volumeName'])) return isBlank;
  return isBlank && otherManagerTypeOf(live, path) === 'Platform' && !grantsPrivileges(kind, path);
}

/** The fields that the template leaves blank and the member's platform has filled in. */
export function pathsFilledIn(differences: readonly Difference[], versions: Versions): KeyedPath[] {
  return differences.filter((difference) => isFilledIn(difference, versions)).map(({ path }) => path);
}
