import { compareText, sameJson } from '@flotilla/core';
import type { Binding, Placement, StoredObject } from '@flotilla/store';
import { claim, policiesSelecting } from '../claiming/claim.ts';
import type { StoredPolicy } from '../claiming/selection.ts';
import type { Context } from '../context.ts';

type Wanted = Pick<Binding, 'state' | 'policy' | 'placements' | 'apiVersion' | 'templateGeneration'>;

export function wantedClusters({ placements }: Pick<Binding, 'placements'>): string[] {
  return [...new Set(placements.flatMap(({ clusters }) => clusters))].sort(compareText);
}

/** Where a template is wanted. Gives `previous` itself if nothing changed, and nothing if no policy ever claimed it. */
export function bind(context: Context, template: StoredObject, previous: Binding | undefined): Binding | undefined {
  const wanted = place(context, template, previous);
  if (!wanted) return undefined;
  if (!previous) {
    const identity = { template: template.key, templateUid: template.uid, uid: context.newId() };
    return { ...identity, generation: 1, createdAt: context.now, ...wanted };
  }
  const next = { ...previous, ...wanted };
  return sameJson(next, previous) ? previous : { ...next, generation: previous.generation + 1 };
}

/** The application of the template's for which a policy speaks, if any. */
function applicationOf(policy: StoredPolicy, template: StoredObject): string | undefined {
  return policy.places ?? policy.applications.find((name) => template.applications.includes(name));
}

/** No clusters are dropped for want of a policy or of a fit, since that would delete on account of an absence. */
function place({ reader, fleet }: Context, template: StoredObject, previous: Binding | undefined): Wanted | undefined {
  const last = (previous?.placements ?? []).map((placement) => ({
    ...placement,
    clusters: placement.clusters.filter((cluster) => fleet.has(cluster)),
  }));
  const orphan = (placement: Placement) => ({ ...placement, orphanedAt: placement.orphanedAt ?? reader.version });
  const selecting = policiesSelecting(reader, template);
  const claimant = claim(selecting, previous);
  if (!claimant) {
    return (
      previous && {
        state: 'Orphaned',
        policy: previous.policy,
        placements: last.map(orphan),
        apiVersion: previous.apiVersion,
        templateGeneration: previous.templateGeneration,
      }
    );
  }

  // Each application that shares the template adds the clusters of its own best policy.
  const speakerFor = (name: string) =>
    [claimant, ...selecting].find((policy) => applicationOf(policy, template) === name);
  const policies = [...new Set([claimant, ...template.applications.flatMap((name) => speakerFor(name) ?? [])])];

  const orphans = last.filter(({ policy, application, orphanedAt }) => {
    if (policies.some(({ key }) => key === policy)) return false;
    if (application !== undefined && (!template.applications.includes(application) || speakerFor(application)))
      return false;
    // Writing the claimant since is the user's word on where the template belongs, unless it speaks for another application.
    const isOverruled =
      claimant.version > (orphanedAt ?? Infinity) && (application === undefined || !applicationOf(claimant, template));
    return !isOverruled && (orphanedAt !== undefined || !reader.get('objects', policy));
  });

  const lastOf = (policy: string | undefined) =>
    last.find((placement) => placement.policy === policy && !orphans.includes(placement))?.clusters;
  const placed = policies.map((policy): Placement => {
    const fits = fleet.clustersFor(policy.body);
    const kept = lastOf(policy.key) ?? (policy === claimant ? lastOf(previous?.policy) : undefined) ?? [];
    return {
      policy: policy.key,
      application: applicationOf(policy, template),
      clusters: fits.length > 0 ? fits : kept,
      overwrite: policy.body.spec.conflictResolution === 'Overwrite',
    };
  });
  return {
    state: policies.some(({ body }) => fleet.clustersFor(body).length > 0) ? 'Scheduled' : 'NoCluster',
    policy: claimant.key,
    placements: [...placed, ...orphans.map(orphan)],
    apiVersion: template.body.apiVersion,
    templateGeneration: template.generation,
  };
}
