import { compareText, sameRecord } from '@flotilla/core';
import type { Binding, Placement, Stored, StoredObject } from '@flotilla/store';
import { claim } from '../claiming/claim.ts';
import type { StoredPolicy } from '../claiming/selection.ts';
import { isInEffect, termsOf } from '../claiming/terms.ts';
import type { Context } from '../context.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { place, type Placed } from './place.ts';
import type { Subject } from './subject.ts';

/** Where policies want a template. */
export interface Claimed extends Pick<Binding, 'state' | 'policy' | 'placements'> {
  /** The placements that are in force, with how each came about. */
  placed: Placed[];
}

export function wantedClusters({ placements, required = [] }: Pick<Binding, 'placements' | 'required'>): string[] {
  const wanting = [...placements.flatMap(({ targets }) => targets), ...required.filter(({ lapsed }) => !lapsed)];
  return [...new Set(wanting.map(({ cluster }) => cluster))].sort(compareText);
}

export function withinFleet(fleet: Fleet, placement: Placement): Placement {
  return { ...placement, targets: placement.targets.filter(({ cluster }) => fleet.get(cluster)) };
}

/** The application of the template's for which a policy speaks, if any. */
function applicationOf(policy: StoredPolicy, template: StoredObject): string | undefined {
  return policy.places ?? policy.applications.find((name) => template.applications.includes(name));
}

/**
 * Gives nothing if no policy ever claimed the template. No clusters are dropped for want of a policy or of a fit, since
 * that would delete on account of an absence.
 * @param selecting The policies that select the template, best first.
 */
export function bind(
  context: Context,
  template: Stored<'objects'>,
  subject: Subject,
  selecting: readonly StoredPolicy[],
  previous: Binding | undefined,
): Claimed | undefined {
  const { reader, fleet } = context;
  const last = (previous?.placements ?? []).map((placement) => withinFleet(fleet, placement));
  const orphan = (placement: Placement) => ({ ...placement, orphanedAt: placement.orphanedAt ?? reader.version });
  const claimant = claim(selecting, previous);
  if (!claimant) {
    if (last.length === 0) return undefined;
    return { state: 'Orphaned', policy: previous?.policy, placements: last.map(orphan), placed: [] };
  }

  // Each application that shares the template adds the clusters of its own best policy.
  const policyFor = (name: string) =>
    [claimant, ...selecting].find((policy) => applicationOf(policy, template) === name);
  const policies = [...new Set([claimant, ...template.applications.flatMap((name) => policyFor(name) ?? [])])];

  const orphans = last.filter(({ policy, application, orphanedAt }) => {
    if (policies.some(({ key }) => key === policy)) return false;
    if (application !== undefined && (!template.applications.includes(application) || policyFor(application)))
      return false;
    // Writing the claimant since is the user's word on where the template belongs, unless it speaks for another application.
    const isOverruled =
      claimant.version > (orphanedAt ?? Infinity) && (application === undefined || !applicationOf(claimant, template));
    return !isOverruled && (orphanedAt !== undefined || !reader.get('objects', policy));
  });

  const lastOf = (policy: string | undefined) => last.find((placement) => placement.policy === policy);
  const placed = policies.flatMap((policy) => {
    const before = lastOf(policy.key) ?? (policy === claimant ? lastOf(previous?.policy) : undefined);
    const isOrphan = before !== undefined && orphans.includes(before);
    const terms = isInEffect(policy, template) ? termsOf(policy.body) : isOrphan ? undefined : before?.terms;
    if (!terms) return [];
    const own = { policy: policy.key, application: applicationOf(policy, template), terms, orphanedAt: undefined };
    const isSameTerms = sameRecord(before?.terms.placement, terms.placement);
    const result = place(context, subject, { targets: [], ...before, ...own }, isSameTerms);
    // An orphan's clusters are where the new policy starts from, but they are not its own to keep.
    return isOrphan && result.placement.unplaceable ? place(context, subject, { targets: [], ...own }, false) : result;
  });

  const placements = placed.map(({ placement }) => placement);
  if (placements[0]?.policy !== claimant.key) {
    return { state: 'Dormant', policy: claimant.key, placements: last.map(orphan), placed: [] };
  }
  return {
    state: placements.some(({ unplaceable }) => unplaceable === undefined) ? 'Scheduled' : 'NoCluster',
    policy: claimant.key,
    placements: [...placements, ...orphans.map(orphan)],
    placed,
  };
}
