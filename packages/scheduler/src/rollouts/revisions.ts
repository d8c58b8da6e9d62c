import { compareText, refOfKey, type ObjectKey, type RevisionRecord, type RolloutPolicy } from '@flotilla/core';
import type { Rollout, Staged } from '@flotilla/store';
import type { Context } from '../context.ts';
import { revisionGiven } from '../staging/snapshots.ts';

/** The length of the history, not counting the last good revision. */
const revisionsKept = 10;
const templatesNamed = 5;

export function emptyRollout(policy: ObjectKey): Rollout {
  return { policy, history: [], clusterRevisions: [], progress: { approved: [] }, phase: 'Idle', message: '' };
}

export function withRevision(rollout: Rollout, number: number | undefined, change: Partial<RevisionRecord>): Rollout {
  return { ...rollout, history: rollout.history.map((one) => (one.number === number ? { ...one, ...change } : one)) };
}

export function withLatest(rollout: Rollout, change: Partial<RevisionRecord>): Rollout {
  return withRevision(rollout, rollout.history.at(-1)?.number, change);
}

/** Starts a revision. Clusters that have an unfinished earlier revision keep it until their stage comes. */
export function begin(rollout: Rollout, changed: readonly Staged[], now: number): Rollout {
  const latest = rollout.history.at(-1);
  const { history } =
    latest?.state === 'Progressing' ? withLatest(rollout, { state: 'Superseded', endedAt: now }) : rollout;
  const templates = [...new Set(changed.map(({ template }) => template))];
  const some = templates.sort(compareText).slice(0, templatesNamed).map(refOfKey);
  const next: RevisionRecord = {
    number: (latest?.number ?? 0) + 1,
    state: 'Progressing',
    createdAt: now,
    base: rollout.good ?? 0,
    changed: { count: templates.length, some },
  };
  const kept = history.filter(({ number }) => number > next.number - revisionsKept || number === rollout.good);
  return { ...nextAttempt(rollout), history: [...kept, next], progress: { approved: [] } };
}

export function nextAttempt(rollout: Rollout): Rollout {
  return { ...rollout, attempt: (rollout.attempt ?? 0) + 1 };
}

export function completed(rollout: Rollout, now: number): Rollout {
  return {
    ...withLatest(rollout, { state: 'Complete', endedAt: now }),
    good: rollout.history.at(-1)?.number,
    clusterRevisions: [],
    rolledBackFrom: undefined,
  };
}

export function canGoBack({ good, hasBaseline }: Rollout): boolean {
  return good !== undefined || hasBaseline === true;
}

export function rollsBack({ spec }: RolloutPolicy, rollout: Rollout): boolean {
  return spec.onFailure !== 'Pause' && canGoBack(rollout);
}

/** Returns these clusters to the last good revision. `rolledBackFrom` is recorded, so that going back runs no hook. */
export function revertClusters({ reader }: Context, rollout: Rollout, clusters: readonly string[]): Rollout {
  if (clusters.length === 0) return rollout;
  const revisionOn = revisionGiven(rollout);
  const rolledBackFrom = { ...rollout.rolledBackFrom };
  for (const cluster of clusters) {
    const id = reader.get('members', cluster)?.id;
    if (id !== undefined) rolledBackFrom[id] = Math.max(rolledBackFrom[id] ?? 0, revisionOn(cluster));
  }
  const gone = new Set(clusters);
  const clusterRevisions = rollout.clusterRevisions.filter(({ cluster }) => !gone.has(cluster));
  return { ...rollout, rolledBackFrom, clusterRevisions };
}

/** Returns every cluster to the last good revision at once. */
export function rolledBack(context: Context, rollout: Rollout, message: string): Rollout {
  const clusters = rollout.clusterRevisions.map(({ cluster }) => cluster);
  return withLatest(revertClusters(context, rollout, clusters), { state: 'RolledBack', message, endedAt: context.now });
}
