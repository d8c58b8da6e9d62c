import { compareText, refOfKey, type ObjectKey, type RevisionRecord } from '@flotilla/core';
import type { Rollout, Staged, Write } from '@flotilla/store';

/** Besides the last good one. */
const revisionsKept = 10;
const templatesNamed = 5;

export function emptyRollout(policy: ObjectKey): Rollout {
  return { policy, history: [], positions: [], progress: { approved: [] }, phase: 'Idle', message: '' };
}

export function withRevision(rollout: Rollout, number: number | undefined, change: Partial<RevisionRecord>): Rollout {
  return { ...rollout, history: rollout.history.map((one) => (one.number === number ? { ...one, ...change } : one)) };
}

export function withLatest(rollout: Rollout, change: Partial<RevisionRecord>): Rollout {
  return withRevision(rollout, rollout.history.at(-1)?.number, change);
}

/** Begins a revision with these templates. Clusters keep what they have of an unfinished one until their stage comes. */
export function begin(rollout: Rollout, changed: readonly Staged[], now: number): Rollout {
  const latest = rollout.history.at(-1);
  const { history } =
    latest?.state === 'Progressing' ? withLatest(rollout, { state: 'Superseded', endedAt: now }) : rollout;
  const some = changed
    .map(({ template }) => template)
    .sort(compareText)
    .slice(0, templatesNamed)
    .map(refOfKey);
  const next: RevisionRecord = {
    number: (latest?.number ?? 0) + 1,
    state: 'Progressing',
    createdAt: now,
    changed: { count: changed.length, some },
  };
  const kept = history.filter(({ number }) => number > next.number - revisionsKept || number === rollout.good);
  return { ...rollout, history: [...kept, next], progress: { approved: [] } };
}

/** Makes the pending changes the next revision. */
export function cut(rollout: Rollout, pending: readonly Staged[], now: number): { rollout: Rollout; writes: Write[] } {
  const next = begin(rollout, pending, now);
  const revision = next.history.at(-1)?.number ?? 0;
  const writes = pending.map(({ pending: change, ...staged }): Write => {
    const editions = change ? [...staged.editions, { revision, source: change.source }] : staged.editions;
    return { table: 'staged', put: { ...staged, editions } };
  });
  return { rollout: next, writes };
}

export function completed(rollout: Rollout, now: number): Rollout {
  return {
    ...withLatest(rollout, { state: 'Complete', endedAt: now }),
    good: rollout.history.at(-1)?.number,
    positions: [],
  };
}

/** Every cluster is given the last good revision again, at once. */
export function rolledBack(rollout: Rollout, message: string, now: number): Rollout {
  return { ...withLatest(rollout, { state: 'RolledBack', message, endedAt: now }), positions: [] };
}
