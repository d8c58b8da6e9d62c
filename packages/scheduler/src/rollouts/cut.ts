import type { Reader, Rollout, DesiredState, Staged, Write } from '@flotilla/store';
import type { Context } from '../context.ts';
import { isKeptFromRollbacks } from '../intent/hooks.ts';
import { editionAt, hasSameContent, isChangedSinceGood, isWrittenAlike, newestSource } from '../staging/snapshots.ts';
import { begin } from './revisions.ts';

function applicationsOf(reader: Reader, staged: Staged): string[] {
  const deletions = newestSource(staged)?.deletions ?? [];
  return reader.get('objects', staged.template)?.applications ?? deletions.flatMap(({ applications }) => applications);
}

/** Whether a pending change may be the fix for a failure. Helm writes a hook alone, before the release that it is for. */
function mayMend(staged: Staged, rollout: Rollout): boolean {
  if (!staged.pending) return false;
  const { desired, atomic } = staged.pending;
  if (!atomic && desired.template && isKeptFromRollbacks(desired.template.body)) return false;
  const good = editionAt(staged.snapshots, rollout.good ?? 0);
  return !good || isChangedSinceGood(staged, rollout) || !hasSameContent(good.desired, desired);
}

/** Tells which rolled-back templates go out again: those of the applications that the pending changes may mend. */
function mendedBy(reader: Reader, rollout: Rollout, templates: readonly Staged[]): (staged: Staged) => boolean {
  const fixes = templates.filter((staged) => mayMend(staged, rollout)).map((staged) => applicationsOf(reader, staged));
  const mended = new Set(fixes.flat());
  // A template in no application goes with all the others.
  const mendsAll = fixes.some((names) => names.length === 0);
  return (staged) => {
    const own = applicationsOf(reader, staged);
    return mendsAll || (own.length === 0 ? fixes.length > 0 : own.some((name) => mended.has(name)));
  };
}

const absent: DesiredState = { overrides: [], rules: {}, placements: [], deletions: [] };

/** What a revision gives of a template whose rolled-back change it leaves out. Nothing if it cannot leave that out. */
function lastGoodSource({ snapshots, before }: Staged, { good }: Rollout): DesiredState | undefined {
  const last = snapshots.at(-1)?.desired;
  const desired = editionAt(snapshots, good ?? 0)?.desired ?? (before ? undefined : absent);
  return desired && last && !isWrittenAlike(desired, last) ? desired : undefined;
}

/**
 * Makes the pending changes the next revision. It also has what the revisions since the last good one changed, except
 * what was rolled back and is not being mended.
 * @param retriesAll Leave nothing out.
 */
export function cut(
  { reader, now }: Context,
  rollout: Rollout,
  templates: readonly Staged[],
  retriesAll = false,
): { rollout: Rollout; writes: Write[] } {
  const latest = rollout.history.at(-1);
  const revision = (latest?.number ?? 0) + 1;
  const isMended = mendedBy(reader, rollout, templates);
  const withEdition = (staged: Staged, desired: DesiredState): Staged => ({
    ...staged,
    snapshots: [...staged.snapshots, { revision, desired }],
    pending: undefined,
    withdrawn: undefined,
    inheritsPause: undefined,
  });
  const inRevision = (staged: Staged): Staged => {
    const { pending, withdrawn } = staged;
    if (pending) return withEdition(staged, pending.desired);
    if (retriesAll || isMended(staged)) return withdrawn ? withEdition(staged, withdrawn.desired) : staged;
    const failed = staged.snapshots.at(-1)?.desired;
    const good = latest?.state === 'RolledBack' ? lastGoodSource(staged, rollout) : undefined;
    if (!latest || !failed || !good) return staged;
    const cause = { desired: failed, revision: latest.number, message: latest.message ?? '' };
    return { ...withEdition(staged, good), withdrawn: withdrawn ?? cause };
  };

  const next = templates.map(inRevision);
  // A template that comes from another rollout brings a good edition, and any pause.
  const hasInherited =
    !latest && templates.some(({ pending, inherited, snapshots }) => pending && inherited && snapshots[0]);
  const start = {
    ...rollout,
    ...(hasInherited && { hasBaseline: true }),
    ...(templates.some(({ inheritsPause }) => inheritsPause) && { paused: true }),
  };
  return {
    rollout: begin(
      start,
      next.filter((staged) => !staged.withdrawn && isChangedSinceGood(staged, rollout)),
      now,
    ),
    writes: next.filter((staged, index) => staged !== templates[index]).map((put) => ({ table: 'staged', put })),
  };
}
