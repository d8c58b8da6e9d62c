import { grouped } from '../grouping.ts';
import { stringAt, type JsonObject } from '../json/value.ts';
import { kinds } from '../kinds/well-known.ts';
import { isKind, keyOf, refOfKey, type GroupKind, type ObjectRef } from '../objects/identity.ts';
import { compareText } from '../wording.ts';

/** One object that leaves one cluster. */
export interface ObjectRemoval extends ObjectRef {
  cluster: string;
  /** The removal destroys data that the hub cannot restore. */
  dataBearing?: true;
}

/** Each of these objects leaves each of these clusters. */
export interface RemovalGroup {
  dataBearing: boolean;
  clusters: string[];
  objects: ObjectRef[];
}

/** Why an agent refuses an unconfirmed removal: it would destroy data, or the object is marked as needing confirmation. */
export const refusalReasons = { data: 'TakesDataAlong', mark: 'MarkedForConfirmation' } as const;

const dataBearingKinds = [kinds.namespace, kinds.crd, kinds.volumeClaim, kinds.volume];

/**
 * Whether removing the object destroys data that the hub cannot restore.
 * @param manifest What the cluster has. It tells whether deleting a StatefulSet deletes its claims.
 */
export function isDataBearing(kind: GroupKind, manifest?: JsonObject): boolean {
  if (dataBearingKinds.some((one) => isKind(kind, one))) return true;
  return (
    isKind(kind, kinds.statefulSet) &&
    stringAt(manifest, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete'
  );
}

/** Data-bearing objects first, then by object and by cluster. */
export function compareRemovals(a: ObjectRemoval, b: ObjectRemoval): number {
  return (
    Number(b.dataBearing ?? false) - Number(a.dataBearing ?? false) ||
    compareText(keyOf(a), keyOf(b)) ||
    compareText(a.cluster, b.cluster)
  );
}

/** Groups the objects that leave exactly the same clusters. Data-bearing objects form separate groups, listed first. */
export function groupRemovals(removals: readonly ObjectRemoval[]): RemovalGroup[] {
  const byObject = grouped([...removals].sort(compareRemovals), (one) => `${one.dataBearing} ${keyOf(one)}`);
  const objects = [...byObject.values()].map((copies) => ({
    object: refOfKey(keyOf(copies[0])),
    dataBearing: copies[0].dataBearing ?? false,
    clusters: copies.map(({ cluster }) => cluster),
  }));
  const groups = grouped(objects, ({ dataBearing, clusters }) => `${dataBearing} ${clusters.join()}`);
  return [...groups.values()].map((group) => {
    const [{ dataBearing, clusters }] = group;
    return { dataBearing, clusters, objects: group.map(({ object }) => object) };
  });
}
