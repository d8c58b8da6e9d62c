import { describeKey, isOverridePolicy, isRolloutPolicy, Loop, messageOf, type ObjectKey } from '@flotilla/core';
import { Draft, type Change, type LeaderCatalog } from '@flotilla/store';
import type { Logger } from 'pino';
import { affectedBy, everything } from './affected.ts';
import { rethrow } from './round.ts';
import { observe } from './unobserved.ts';

/** After a round with this many templates, more changes are likely, so the next round waits `gatherMs` to batch them. */
const busyTemplates = 4;
const gatherMs = 100;

/**
 * How long the scheduler pauses after an override or rollout policy is deleted. kubectl deletes a file's objects one by
 * one, so without the pause a template could go out unmodified or unstaged just before it is deleted too.
 */
const deletionGraceMs = 1000;

/** The most rows that a commit may change and still be decided in that same commit. */
const mostChangesOfEdit = 10;

const longestTimerMs = 2 ** 31 - 1;

function deletesOverrideOrRollout(change: Change): boolean {
  const deleted = change.table === 'objects' && !change.after && change.before?.body;
  return deleted ? isOverridePolicy(deleted) || isRolloutPolicy(deleted) : false;
}

/**
 * Keeps bindings and Works in line with templates, policies and clusters. Each round is one commit, so an apply is
 * scheduled as a whole. The first round decides every template, so a crash loses nothing.
 */
export function startScheduler(catalog: LeaderCatalog, log: Logger): { stop(): Promise<void> } {
  const dirty: (ReadonlySet<ObjectKey> | 'everything')[] = ['everything'];
  const requeues = new Map<ObjectKey, number>();
  let notBefore = 0;

  const onFault = (key: ObjectKey, error: unknown) =>
    log.error(`Cannot decide ${describeKey(key)}: ${messageOf(error)}`);

  const round = async () => {
    const { seen, decided } = await catalog.transact(
      (draft) => {
        const now = Date.now();
        if (now < notBefore) return { seen: 0, decided: [] };
        const due = [...requeues].flatMap(([key, at]) => (at <= now ? key : []));
        const named = dirty.flatMap((item) => [...(item === 'everything' ? everything(draft) : item)]);
        return { seen: dirty.length, decided: [...observe(draft, [...named, ...due], now, onFault).requeues] };
      },
      { first: true },
    );
    dirty.splice(0, seen);
    for (const [key, at] of decided) {
      if (at === undefined) requeues.delete(key);
      else requeues.set(key, at);
    }
    if (decided.length >= busyTemplates) notBefore = Math.max(notBefore, Date.now() + gatherMs);
    requeueAt(dirty.length > 0 ? 0 : [...requeues.values()].reduce((a, b) => Math.min(a, b), Infinity));
  };

  /** Decides a small edit in its own commit, which saves the edit a second commit on its way to the members. */
  const decideEdit = (draft: Draft) => {
    if (dirty.length > 0 || Date.now() < notBefore) return;
    const marks = draft.all('unobserved');
    if (marks.length === 0 || marks.length >= busyTemplates) return;
    const changes = draft.changes();
    if (changes.length > mostChangesOfEdit || changes.some(deletesOverrideOrRollout)) return;
    const affected = affectedBy(draft, changes);
    if (affected.size >= busyTemplates) return;
    const decided = new Draft(draft);
    try {
      observe(decided, affected, Date.now(), rethrow);
      draft.absorb(decided);
    } catch {
      // The edit is stored all the same. The round that follows it reports the fault.
    }
  };

  const loop = new Loop(round, { onError: (error) => log.warn(`Cannot schedule: ${messageOf(error)}`) });
  const requeueAt = (time: number) => loop.wake(Math.min(Math.max(time, notBefore) - Date.now(), longestTimerMs));
  const tell = (item: (typeof dirty)[number]) => {
    dirty.push(item);
    requeueAt(0);
  };
  const unsubscribe = catalog.subscribe({
    beforeCommit: decideEdit,
    changed: (changes) => {
      const affected = affectedBy(catalog.current, changes);
      const isMarked = changes.some(({ table, after }) => table === 'unobserved' && after);
      if (affected.size === 0 && !isMarked) return;
      if (changes.some(deletesOverrideOrRollout) && notBefore < Date.now() + gatherMs)
        notBefore = Date.now() + deletionGraceMs;
      tell(affected);
    },
    reset: () => tell('everything'),
  });
  loop.wake();

  return {
    stop: () => {
      unsubscribe();
      return loop.stop();
    },
  };
}
