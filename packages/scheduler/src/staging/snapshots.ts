import { keyOf, mapAt, omit, refOf, sameJson, type ObjectKey } from '@flotilla/core';
import type { ClusterRevision, DesiredState, Reader, Rollout, Staged, StateSnapshot } from '@flotilla/store';

/** The revision that each cluster is given. 0 means what the cluster had before the first revision. */
export function revisionGiven(rollout: Rollout | undefined): (cluster: string) => number {
  const clusterRevisions = new Map(rollout?.clusterRevisions.map(({ cluster, revision }) => [cluster, revision]));
  return (cluster) => clusterRevisions.get(cluster) ?? rollout?.good ?? 0;
}

export function snapshotAt(snapshots: readonly StateSnapshot[], revision: number): StateSnapshot | undefined {
  return snapshots.findLast((snapshot) => snapshot.revision <= revision);
}

/** The oldest revision that an undo can return to, or that the history is compared with. */
export function oldestRevision(rollout: Rollout | undefined): number {
  if (rollout?.good === undefined) return 0;
  return Math.min(...rollout.history.map(({ number, base = number - 1 }) => base));
}

/** Whether a revision since the last good one has changed the template. */
export function isChangedSinceGood({ snapshots }: Pick<Staged, 'snapshots'>, rollout: Rollout | undefined): boolean {
  return (snapshots.at(-1)?.revision ?? 0) > (rollout?.good ?? 0);
}

/** The parts of a desired state that decide what a cluster runs, as opposed to where. */
function contentOf({ template, rendered, overrides, rules }: DesiredState) {
  return { body: template?.body, renders: rendered?.applyId, overrides, rules };
}

export function hasSameContent(a: DesiredState, b: DesiredState): boolean {
  return sameJson(contentOf(a), contentOf(b));
}

/** Whether the only change is a smaller total of divided replicas, which may leave a canary with none. */
function isScaledDown(latest: DesiredState, good: DesiredState): boolean {
  const [now, before] = [latest, good].map(({ placements }) => placements?.[0]?.replicas);
  const rest = (desired: DesiredState) => {
    const { body, ...others } = contentOf(desired);
    return { ...others, ...body, spec: omit(mapAt(body, 'spec'), ['replicas']) };
  };
  const isDivided = latest.placements?.[0]?.targets.some(({ replicas }) => replicas !== undefined) ?? false;
  return isDivided && (now ?? Infinity) < (before ?? 0) && sameJson(rest(latest), rest(good));
}

/** Whether the latest revision gives the template content that the good one did not. A new placement does not count. */
export function hasNewContent({ snapshots }: Pick<Staged, 'snapshots'>, rollout: Rollout | undefined): boolean {
  const latest = snapshots.at(-1)?.desired;
  const good = rollout?.good === undefined ? undefined : snapshotAt(snapshots, rollout.good)?.desired;
  if (!latest?.template || latest === good) return false;
  const isPlaced = ({ placements = [] }: DesiredState) => placements.some(({ targets }) => targets.length > 0);
  if (!good || (isPlaced(latest) && !isPlaced(good))) return true;
  return !hasSameContent(latest, good) && !isScaledDown(latest, good);
}

/** The clusters that were given content which is not proven yet. */
export function changedClusters(clusterRevisions: readonly ClusterRevision[]): Set<string> {
  return new Set(clusterRevisions.flatMap(({ cluster, changed }) => (changed ? cluster : [])));
}

/** The clusters that have an unfinished revision. The rollout, not failover, judges their health. */
export function clustersInRollout(rollout: Rollout | undefined): Set<string> | undefined {
  if (rollout?.history.at(-1)?.state !== 'Progressing' || rollout.paused) return undefined;
  return changedClusters(rollout.clusterRevisions);
}

export function hasLostPolicy(placements: DesiredState['placements']): boolean {
  return placements?.[0]?.orphanedAt !== undefined;
}

/** The parts that users wrote, without what follows from the fleet. Suspensions are left out, since they act at once. */
function written({ template, rendered, overrides, rules, placements, missing, deletions }: DesiredState) {
  return {
    template: template && { ...template, revision: undefined },
    renders: rendered?.applyId,
    overrides,
    rules,
    missing,
    deleted: deletions.map(({ templateUid }) => templateUid),
    terms: (placements ?? []).map(({ policy, terms, orphanedAt }) => ({
      ...terms,
      policy,
      suspension: undefined,
      isOrphan: orphanedAt !== undefined,
    })),
  };
}

export function hasSameUserInput(a: DesiredState, b: DesiredState): boolean {
  return sameJson(written(a), written(b));
}

/** Whether the latest write behind this desired state came after version `since`, and in an atomic apply. */
export function wasAppliedAtomically(reader: Reader, key: ObjectKey, desired: DesiredState, since: number): boolean {
  const policies = [
    ...desired.overrides.map((policy) => keyOf(refOf(policy))),
    ...(desired.placements ?? []).map(({ policy }) => policy),
  ];
  const rows = [
    ...[key, ...policies].flatMap((one) => reader.get('objects', one) ?? []),
    ...reader.find('deletions', 'template', key),
  ];
  const [latest] = rows.sort((a, b) => b.version - a.version);
  return latest !== undefined && latest.version > since && latest.atomic === true;
}
