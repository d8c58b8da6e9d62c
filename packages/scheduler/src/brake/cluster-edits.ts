import { clusterKey, describeKey, isKind, kinds, matchesAnyAffinity, refOfKey, sameRecord } from '@flotilla/core';
import { workKey } from '@flotilla/store';
import type { Binding, Placement, Reader, Stored, Work, Write } from '@flotilla/store';
import { isTarget } from '../binding/subject.ts';
import type { Context } from '../context.ts';
import type { WaitingChange } from '../release/release.ts';
import { applicationPlacedBy } from '../variants/variants.ts';
import { bundlesOf, type Bundle } from '../works/groups.ts';

/** Whether the decision dropped this cluster from the template's placements because the Cluster was edited. */
function isDroppedByEdit({ reader, fleet }: Context, before: Stored<'bindings'>, cluster: string): boolean {
  const [member, row] = [fleet.get(cluster), reader.get('objects', clusterKey(cluster))];
  const placements = reader.get('bindings', before.template)?.placements ?? [];
  if (!member || !row) return false;
  return before.placements
    .filter((last) => isTarget(last, cluster) && last.orphanedAt === undefined)
    .some((last) => {
      const next = placements.find(({ policy, variant }) => policy === last.policy && variant === last.variant);
      const isSameTerms = sameRecord(next?.terms.placement, last.terms.placement);
      // A placement that fit nowhere kept its clusters. The later write, to the policy or the Cluster, is the cause.
      const isAfterPolicy = isSameTerms && row.version > (reader.get('objects', last.policy)?.version ?? 0);
      if (!matchesAnyAffinity(last.terms.placement, member.cluster))
        return last.unplaceable === undefined || isAfterPolicy;
      const departure = next?.departures?.find((one) => one.cluster === cluster);
      if (departure) return departure.cause === 'Tainted';
      // A label can also drop a cluster through a weight, a spread constraint or an affinity group.
      return next !== undefined && !isTarget(next, cluster) && isSameTerms && row.version > before.version;
    });
}

/**
 * Marks the Works whose removal is caused by an edit of their Cluster. Only the decision that drops the cluster knows
 * the cause, and the brake may judge the removal much later, such as after a suspension.
 * @param before The template's binding before that decision.
 */
export function noteClusterEdits(
  context: Context,
  before: Stored<'bindings'> | undefined,
  waitReasons: ReadonlyMap<string, WaitingChange>,
): Write[] {
  if (!before) return [];
  return [...waitReasons].flatMap(([cluster, { next, tombstone }]): Write[] => {
    const work = next === 'removal' && context.reader.get('works', workKey(cluster, before.template));
    if (!work || work.brake || tombstone?.keep || work.options.strategy === 'ReadOnly') return [];
    const put: Work = { ...work, brake: { verdict: 'pending' } };
    return isDroppedByEdit(context, before, cluster) ? [{ table: 'works', put }] : [];
  });
}

function bindingsIn(reader: Reader, bundle: Bundle): Binding[] {
  if (bundle.kind === 'policy') return reader.find('bindings', 'policy', bundle.name);
  // Deleted templates count too: after a rollback, they may be exactly what runs.
  const deleted = reader.all('deletions').filter(({ applications }) => applications.includes(bundle.name));
  const present = reader.find('objects', 'application', bundle.name);
  const keys = new Set([...present.map(({ key }) => key), ...deleted.map(({ template }) => template)]);
  return [...keys].flatMap((key) => reader.get('bindings', key) ?? []);
}

/** Whether the bundle is failing over from the cluster because of a taint. The brake does not hold a failover. */
function failsOver(bundle: Bundle, bindings: readonly Binding[], cluster: string): boolean {
  const placements = bindings.flatMap((binding) => binding.placements);
  const departureOf = ({ departures }: Placement) => departures?.find((one) => one.cluster === cluster);
  if (!placements.some((one) => departureOf(one)?.cause === 'Tainted')) return false;
  // The policy asked for failover, and its objects are not known to be a whole application.
  if (bundle.kind === 'policy') return true;
  // After a finished move, the only trace is the cluster's entry in `avoided`.
  return placements.some((one) => departureOf(one)?.to.length ?? one.avoided?.includes(cluster));
}

/** The bundle's Works that an edit removes from the cluster. Empty if any of the bundle stays or fails over. */
function takenOffWhole(reader: Reader, bundle: Bundle, cluster: string): Work[] {
  const bindings = bindingsIn(reader, bundle);
  const workOf = ({ template }: Binding) => reader.get('works', workKey(cluster, template));
  const isOwn = (placement: Placement) => {
    const application = applicationPlacedBy(placement);
    return application === undefined || (bundle.kind === 'application' && application === bundle.name);
  };
  const stays = (binding: Binding) =>
    reader.get('objects', binding.template) !== undefined &&
    ![kinds.namespace, kinds.crd].some((kind) => isKind(refOfKey(binding.template), kind)) &&
    binding.placements.some((one) => isTarget(one, cluster) && isOwn(one) && one.unplaceable === undefined);
  if (bindings.some(stays) || failsOver(bundle, bindings, cluster)) return [];
  return bindings.flatMap((binding) => workOf(binding) ?? []).filter(({ brake }) => brake?.verdict === 'pending');
}

/**
 * Finds Cluster edits that would remove a whole application from a cluster, and returns the reason by Work key. Works
 * that still wait at the gate are included, so that the application makes a single hold.
 */
export function emptiedApplications(reader: Reader, judged: readonly Work[]): Map<string, string> {
  const reasons = new Map<string, string>();
  const seen = new Set<string>();
  for (const work of judged.filter(({ brake }) => brake?.verdict === 'pending')) {
    const { cluster } = work;
    for (const bundle of bundlesOf(reader, work, 'policy')) {
      const name =
        bundle.kind === 'policy' ? `all that ${describeKey(bundle.name)} places` : `the application ${bundle.name}`;
      const reason = `an edit of ${cluster} would take ${name} off it`;
      if (seen.has(reason)) continue;
      seen.add(reason);
      for (const { template } of takenOffWhole(reader, bundle, cluster))
        reasons.set(workKey(cluster, template), reason);
    }
  }
  return reasons;
}
