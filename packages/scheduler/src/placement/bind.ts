import { compareText, sameJson } from '@flotilla/core';
import type { Binding, Placement, StoredObject } from '@flotilla/store';
import { claim, policiesSelecting } from '../claiming/claim.ts';
import type { Context } from '../context.ts';

type Wanted = Pick<Binding, 'state' | 'policy' | 'placements' | 'options' | 'apiVersion'>;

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

/** No clusters are dropped for want of a policy or of a fit, since that would delete on account of an absence. */
function place({ reader, fleet }: Context, template: StoredObject, previous: Binding | undefined): Wanted | undefined {
  const last = (previous?.placements ?? []).map((placement) => ({
    ...placement,
    clusters: placement.clusters.filter((cluster) => fleet.has(cluster)),
  }));
  const selecting = policiesSelecting(reader, template);
  const claimant = claim(selecting, previous);
  if (!claimant) {
    if (!previous) return undefined;
    const { policy, options, apiVersion } = previous;
    return { state: 'Orphaned', policy, placements: last, options, apiVersion };
  }

  const lastOf = (policy: string | undefined) => last.find((placement) => placement.policy === policy)?.clusters;
  const policies = selecting.filter((policy) => policy === claimant || policy.places !== undefined);
  const placed = policies.map((policy): Placement => {
    const fits = fleet.clustersFor(policy.body);
    const kept = lastOf(policy.key) ?? (policy === claimant ? lastOf(previous?.policy) : undefined) ?? [];
    return { policy: policy.key, application: policy.places, clusters: fits.length > 0 ? fits : kept };
  });
  const ofApplicationsWithoutPolicy = last.filter(
    ({ application }) =>
      application !== undefined &&
      template.applications.includes(application) &&
      !policies.some(({ places }) => places === application),
  );
  return {
    state: policies.some(({ body }) => fleet.clustersFor(body).length > 0) ? 'Scheduled' : 'NoCluster',
    policy: claimant.key,
    placements: [...placed, ...ofApplicationsWithoutPolicy],
    options: { overwrite: claimant.body.spec.conflictResolution === 'Overwrite' },
    apiVersion: template.body.apiVersion,
  };
}
