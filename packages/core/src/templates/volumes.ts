import { covers, fieldOwners } from '../fields/managers.ts';
import { omitAt } from '../json/edit.ts';
import { listAt, mapAt, stringAt, valueAt } from '../json/value.ts';
import { kinds } from '../kinds/well-known.ts';
import { groupKindOf, isKind } from '../objects/identity.ts';
import { isClusterController, lastAppliedIn } from './origin.ts';
import type { Resource } from '../objects/resource.ts';

const boundByController = 'pv.kubernetes.io/bound-by-controller';

/** What a cluster records when it binds a claim. On another cluster, `bind-completed` would make the claim Lost. */
const bindingAnnotations = [
  boundByController,
  'pv.kubernetes.io/bind-completed',
  'pv.kubernetes.io/migrated-to',
  'volume.kubernetes.io/selected-node',
  'volume.kubernetes.io/storage-provisioner',
  'volume.kubernetes.io/storage-resizer',
  'volume.beta.kubernetes.io/storage-provisioner',
];

const claimFinalizer = 'kubernetes.io/pvc-protection';

/** Whether a person set this field of the claim's spec. Undefined if the claim does not tell. */
function isChosen(claim: Resource, field: string): boolean | undefined {
  const owners = fieldOwners(claim);
  if (owners.length > 0)
    return owners.some((owner) => !isClusterController(owner.manager) && covers(owner, ['spec', field]));
  // `kubectl get -o yaml` leaves out managedFields.
  const applied = lastAppliedIn(claim);
  return applied === undefined ? undefined : valueAt(applied, 'spec', field) !== undefined;
}

/** A claim without the volume, the default class and the annotations that its cluster gave it. */
export function unboundClaim(claim: Resource): Resource {
  const isProvisioned = /^pvc-[0-9a-f-]{36}$/.test(stringAt(claim, 'spec', 'volumeName') ?? '');
  const keepsVolume =
    claim.metadata.annotations?.[boundByController] === undefined && (isChosen(claim, 'volumeName') ?? !isProvisioned);
  const keepsClass = isChosen(claim, 'storageClassName') ?? true;
  const allocated = [...(keepsVolume ? [] : ['volumeName']), ...(keepsClass ? [] : ['storageClassName'])];
  const finalizers = listAt(claim, 'metadata', 'finalizers').filter((name) => name !== claimFinalizer);
  const body = omitAt(omitAt(claim, ['spec'], allocated), ['metadata', 'annotations'], bindingAnnotations);
  const metadata = omitAt(mapAt(body, 'metadata'), [], ['finalizers']);
  return {
    ...claim,
    ...body,
    metadata: { ...metadata, name: claim.metadata.name, ...(finalizers.length > 0 && { finalizers }) },
  };
}

/**
 * Strips what binds an exported claim or volume to its cluster. Any other object is returned unchanged.
 * A volume that names the UID of another cluster's claim counts as released, and its reclaim policy may then delete it.
 */
export function withoutVolumeBinding(resource: Resource): Resource {
  const kind = groupKindOf(resource);
  if (isKind(kind, kinds.volume))
    return { ...resource, ...omitAt(resource, ['spec', 'claimRef'], ['uid', 'resourceVersion']) };
  const isBound = bindingAnnotations.some((key) => resource.metadata.annotations?.[key] !== undefined);
  return isKind(kind, kinds.volumeClaim) && isBound ? unboundClaim(resource) : resource;
}
