import { compareText, sameRecord } from '@flotilla/core';
import type { Binding, Placement, Stored, StoredObject } from '@flotilla/store';
import { claim } from '../claiming/claim.ts';
import type { StoredPolicy } from '../claiming/selection.ts';
import { isInEffect, termsOf } from '../claiming/terms.ts';
import type { Context } from '../context.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { place, type Placed } from './place.ts';
import type { Subject } from './subject.ts';

export interface Claimed extends Pick<Binding, 'state' | 'policy' | 'placements'> {
  /** The placements that are not orphaned, each with its reasoning. */
  placed: Placed[];
}

export function wantedClusters({ placements, required = [] }: Pick<Binding, 'placements' | 'required'>): string[] {
  const wanting = [...placements.flatMap(({ targets }) => targets), ...required.filter(({ lapsed }) => !lapsed)];
  return [...new Set(wanting.map(({ cluster }) => cluster))].sort(compareText);
}

export function withinFleet(fleet: Fleet, placement: Placement): Placement {
  return { ...placement, targets: placement.targets.filter(({ cluster }) => fleet.get(cluster)) };
}

/** The application that the policy places this template for, if any. */
function applicationOf(policy: StoredPolicy, template: StoredObject): string | undefined {
  return policy.places ?? policy.applications.find((name) => template.applications.includes(name));
}

/**
 * Places the template for each policy that claims or shares it. Undefined if no policy ever claimed it. A template that
 * loses its policy or fits nowhere keeps its clusters, because an absence must never delete.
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
    // Writing the claiming policy again removes the orphaned copies, unless that policy is for another application.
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
    // A new policy starts from the orphaned clusters, but does not keep them if it fits nowhere.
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
