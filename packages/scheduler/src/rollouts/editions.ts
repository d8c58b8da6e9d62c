import { keyOf, mapAt, omit, refOf, sameJson, type ObjectKey } from '@flotilla/core';
import type { Edition, Position, Reader, Rollout, Source, Staged } from '@flotilla/store';

/** The revision that each cluster is given; 0 stands for what was there before the first. */
export function revisionGiven(rollout: Rollout | undefined): (cluster: string) => number {
  const positions = new Map(rollout?.positions.map(({ cluster, revision }) => [cluster, revision]));
  return (cluster) => positions.get(cluster) ?? rollout?.good ?? 0;
}

export function editionAt(editions: readonly Edition[], revision: number): Edition | undefined {
  return editions.findLast((edition) => edition.revision <= revision);
}

export function newestSource(staged: Staged | undefined): Source | undefined {
  return (staged?.pending ?? staged?.withdrawn ?? staged?.editions.at(-1))?.source;
}

/** The oldest revision that anything can go back to, or that the history is compared with. */
export function oldestRevision(rollout: Rollout | undefined): number {
  if (rollout?.good === undefined) return 0;
  return Math.min(...rollout.history.map(({ number, base = number - 1 }) => base));
}

/** Whether a revision since the last good one has changed the template. */
export function isChangedSinceGood({ editions }: Pick<Staged, 'editions'>, rollout: Rollout | undefined): boolean {
  return (editions.at(-1)?.revision ?? 0) > (rollout?.good ?? 0);
}

/** What a source has a cluster run, wherever it is placed. */
function contentOf({ template, overrides, rules }: Source) {
  return { body: template?.body, overrides, rules };
}

export function hasSameContent(a: Source, b: Source): boolean {
  return sameJson(contentOf(a), contentOf(b));
}

/** Whether all that is new is that fewer replicas are divided, which may leave a canary with none. */
function isScaledDown(latest: Source, good: Source): boolean {
  const [now, before] = [latest, good].map(({ placements }) => placements?.[0]?.replicas);
  const rest = (source: Source) => {
    const { body, ...others } = contentOf(source);
    return { ...others, ...body, spec: omit(mapAt(body, 'spec'), ['replicas']) };
  };
  const isDivided = latest.placements?.[0]?.targets.some(({ replicas }) => replicas !== undefined) ?? false;
  return isDivided && (now ?? Infinity) < (before ?? 0) && sameJson(rest(latest), rest(good));
}

/** Whether the latest revision gives the template content that no good one has run. To place it elsewhere does not. */
export function hasNewContent({ editions }: Pick<Staged, 'editions'>, rollout: Rollout | undefined): boolean {
  const latest = editions.at(-1)?.source;
  const good = rollout?.good === undefined ? undefined : editionAt(editions, rollout.good)?.source;
  if (!latest?.template || latest === good) return false;
  const isPlaced = ({ placements = [] }: Source) => placements.some(({ targets }) => targets.length > 0);
  if (!good || (isPlaced(latest) && !isPlaced(good))) return true;
  return !hasSameContent(latest, good) && !isScaledDown(latest, good);
}

/** The clusters that have been given something which has not proved itself yet. */
export function changedClusters(positions: readonly Position[]): Set<string> {
  return new Set(positions.flatMap(({ cluster, changed }) => (changed ? cluster : [])));
}

/** The clusters that are trying an unfinished revision. The rollout judges their health. */
export function clustersOnTrial(rollout: Rollout | undefined): Set<string> | undefined {
  if (rollout?.history.at(-1)?.state !== 'Progressing' || rollout.paused) return undefined;
  return changedClusters(rollout.positions);
}

export function hasLostPolicy(placements: Source['placements']): boolean {
  return placements?.[0]?.orphanedAt !== undefined;
}

/** What users wrote, as against what follows from the fleet. A suspension takes effect at once, so it is left out. */
function written({ template, overrides, rules, placements, missing, deletions }: Source) {
  return {
    template,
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

export function isWrittenAlike(a: Source, b: Source): boolean {
  return sameJson(written(a), written(b));
}

/** Whether the latest write behind this source came since this version of the store, and in an atomic apply. */
export function cameWhole(reader: Reader, key: ObjectKey, source: Source, since: number): boolean {
  const policies = [
    ...source.overrides.map((policy) => keyOf(refOf(policy))),
    ...(source.placements ?? []).map(({ policy }) => policy),
  ];
  const rows = [
    ...[key, ...policies].flatMap((one) => reader.get('objects', one) ?? []),
    ...reader.find('deletions', 'template', key),
  ];
  const [latest] = rows.sort((a, b) => b.version - a.version);
  return latest !== undefined && latest.version > since && latest.whole === true;
}
