import type { Reader, Rollout, Source, Staged, Write } from '@flotilla/store';
import type { Context } from '../context.ts';
import { isKeptFromRollbacks } from '../release/hooks.ts';
import { editionAt, hasSameContent, isChangedSinceGood, isWrittenAlike, newestSource } from './editions.ts';
import { begin } from './revisions.ts';

function applicationsOf(reader: Reader, staged: Staged): string[] {
  const deletions = newestSource(staged)?.deletions ?? [];
  return reader.get('objects', staged.template)?.applications ?? deletions.flatMap(({ applications }) => applications);
}

/** Whether a pending change may be the fix for a failure. Helm writes a hook alone, before the release that it is for. */
function mayMend(staged: Staged, rollout: Rollout): boolean {
  if (!staged.pending) return false;
  const { source, whole } = staged.pending;
  if (!whole && source.template && isKeptFromRollbacks(source.template.body)) return false;
  const good = editionAt(staged.editions, rollout.good ?? 0);
  return !good || isChangedSinceGood(staged, rollout) || !hasSameContent(good.source, source);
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

const absent: Source = { overrides: [], rules: {}, placements: [], deletions: [] };

/** What a revision gives of a template whose rolled-back change it leaves out. Nothing if it cannot leave that out. */
function lastGoodSource({ editions, before }: Staged, { good }: Rollout): Source | undefined {
  const last = editions.at(-1)?.source;
  const source = editionAt(editions, good ?? 0)?.source ?? (before ? undefined : absent);
  return source && last && !isWrittenAlike(source, last) ? source : undefined;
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
  const withEdition = (staged: Staged, source: Source): Staged => ({
    ...staged,
    editions: [...staged.editions, { revision, source }],
    pending: undefined,
    withdrawn: undefined,
    inheritsPause: undefined,
  });
  const inRevision = (staged: Staged): Staged => {
    const { pending, withdrawn } = staged;
    if (pending) return withEdition(staged, pending.source);
    if (retriesAll || isMended(staged)) return withdrawn ? withEdition(staged, withdrawn.source) : staged;
    const failed = staged.editions.at(-1)?.source;
    const good = latest?.state === 'RolledBack' ? lastGoodSource(staged, rollout) : undefined;
    if (!latest || !failed || !good) return staged;
    const cause = { source: failed, revision: latest.number, message: latest.message ?? '' };
    return { ...withEdition(staged, good), withdrawn: withdrawn ?? cause };
  };

  const next = templates.map(inRevision);
  // A template that comes from another rollout brings a good edition, and any pause.
  const hasInherited =
    !latest && templates.some(({ pending, inherited, editions }) => pending && inherited && editions[0]);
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
