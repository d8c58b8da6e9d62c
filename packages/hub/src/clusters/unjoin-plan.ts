import { compareText, describeRef, Fault, refOfKey, someOf, type UnjoinPlan, type UnjoinRequest } from '@flotilla/core';
import { decideAll } from '@flotilla/scheduler';
import { Draft, workKey, type Reader, type Work } from '@flotilla/store';
import { digestOf, requireAsShown } from '../writes/confirmation.ts';
import { copyIds, removalsOf } from '../brake/removals.ts';
import { requireUnsuspended } from './purging.ts';
import { requireMember } from './join.ts';

/** What an unjoin would remove from the cluster, by the scheduler's own decisions. Removals under way are left out. */
export function planUnjoin(reader: Reader, name: string, { purge }: UnjoinRequest): UnjoinPlan {
  const member = requireMember(reader, name);
  if (purge) requireUnsuspended(reader, name);
  const works = reader
    .find('works', 'cluster', name)
    .filter(({ tombstone }) => !tombstone)
    .sort((a, b) => compareText(a.template, b.template));
  const outcome = new Draft(reader);
  outcome.put('members', { ...member, leaving: purge ? 'purge' : 'orphan' });
  const templates = works.map(({ template }) => template);
  // A template that cannot be decided must not keep a cluster from leaving. In a purge it counts as removed.
  decideAll(outcome, templates, Date.now(), () => {});

  const reasonToKeep = (work: Work) => {
    const { tombstone, options } = outcome.get('works', workKey(name, work.template)) ?? work;
    if (options.strategy === 'ReadOnly') return 'its strategy is ReadOnly';
    return (tombstone ?? purge) ? tombstone?.keep : 'the cluster was unjoined';
  };
  const removed = works.filter((work) => reasonToKeep(work) === undefined);
  return {
    removals: removalsOf(reader, removed),
    kept: works.flatMap((work) => {
      const reason = reasonToKeep(work);
      return reason === undefined ? [] : { ...refOfKey(work.template), reason };
    }),
    digest: digestOf('unjoin', member.id, Boolean(purge), copyIds(removed)),
  };
}

/** Refuses an unjoin that differs from what was shown, or that would take data-bearing objects unconfirmed. */
export function requireConfirmed(reader: Reader, name: string, request: UnjoinRequest): void {
  const plan = planUnjoin(reader, name, request);
  requireAsShown(request, plan.digest, 'unjoined or removed');
  requireDataConfirmed(name, plan, request);
}

export function requireDataConfirmed(name: string, { removals }: UnjoinPlan, request: UnjoinRequest): void {
  const dataBearing = removals.filter((removal) => removal.dataBearing).map(describeRef);
  if (dataBearing.length === 0 || request.shown !== undefined || request.confirmed) return;
  throw new Fault(
    'Conflict',
    `${name} was not unjoined, because that would remove ${someOf(dataBearing, 10)}, with all the data there. Confirm it with the digest of its plan as shown, or set confirmed.`,
  );
}
