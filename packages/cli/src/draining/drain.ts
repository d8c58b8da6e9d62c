import { count, describeRef, keyOf, shareChanges } from '@flotilla/core';
import type { FleetStatus, TemplateMove, ObjectRef, TargetStatus, TemplateStatus } from '@flotilla/core';
import { describePlacement, describeTarget } from '../output/status.ts';
import type { Progress } from '../waiting/progress.ts';

/** What a drain does to the objects on its cluster. */
export interface Drain {
  moving: TemplateMove[];
  /** Objects whose replicas are not divided. A drain does not move them. */
  staying: ObjectRef[];
  stranded: (ObjectRef & { reason: string })[];
}

interface Copy {
  template: TemplateStatus;
  target: TargetStatus;
}

function copiesOn(clusters: readonly string[], { templates }: FleetStatus): Copy[] {
  return templates.flatMap((template) =>
    template.targets.flatMap((target) => (clusters.includes(target.cluster) ? { template, target } : [])),
  );
}

const refIn = ({ group, kind, namespace, name }: TemplateStatus): ObjectRef => ({ group, kind, namespace, name });

/** Why the replicas of a copy cannot leave the drained cluster. Undefined if nothing keeps them there. */
function strandedReason({ template, target }: Copy): string | undefined {
  if (target.replicas === undefined || template.placement === 'Scheduling') return undefined;
  if (target.stranded) return target.stranded;
  if (template.placement !== 'Scheduled') return template.message ?? `it is ${template.placement}`;
  return 'it is suspended there, or the drain was ended';
}

function strandedAmong(copies: readonly Copy[]): Drain['stranded'] {
  return copies.flatMap((copy) => {
    const reason = strandedReason(copy);
    return reason ? { ...refIn(copy.template), reason } : [];
  });
}

export function describeStranded(stranded: Drain['stranded'][number]): string {
  return `${describeRef(stranded)} has nowhere to go: ${stranded.reason}`;
}

/** @param after A status in which every object on the cluster has been scheduled since the drain began. */
export function drainBetween(cluster: string, before: FleetStatus, after: FleetStatus): Drain {
  const sharesOf = (template?: TemplateStatus) =>
    template?.targets.filter(({ replicas }) => replicas !== undefined) ?? [];
  const earlier = new Map(before.templates.map((template) => [keyOf(template), template]));
  const copies = copiesOn([cluster], after);
  const leaving = new Set(copies.filter(({ target }) => target.leaving).map(({ template }) => template));
  // A copy whose replacements were healthy already may be gone by now.
  const moving = after.templates.flatMap((template) => {
    const changes = shareChanges(sharesOf(earlier.get(keyOf(template))), sharesOf(template));
    const hasLeft = changes.some((change) => change.cluster === cluster && change.to === 0);
    return hasLeft || leaving.has(template) ? { ...refIn(template), changes } : [];
  });
  const staying = copies.filter(
    ({ target }) => target.replicas === undefined && !target.leaving && target.state !== 'Removing',
  );
  return { moving, staying: staying.map(({ template }) => refIn(template)), stranded: strandedAmong(copies) };
}

function progressOf(outstanding: string[], failures: string[] = [], notes: string[] = []): Progress {
  const verdict = outstanding.length > 0 ? 'waiting' : failures.length > 0 ? 'failed' : 'done';
  return { verdict, summary: `${count(outstanding.length, 'object')} to go`, outstanding, failures, notes };
}

function unscheduled(copies: readonly Copy[]): string[] {
  return copies.flatMap(({ template }) => (template.placement === 'Scheduling' ? describePlacement(template) : []));
}

export function schedulingProgress(clusters: readonly string[], status: FleetStatus): Progress {
  return progressOf(unscheduled(copiesOn(clusters, status)));
}

/** Does not wait for a cluster that is down: its old copies are removed when it is back. */
export function moveProgress(clusters: readonly string[], status: FleetStatus): Progress {
  const copies = copiesOn(clusters, status);
  const refusals = ({ template }: Copy) =>
    template.targets.filter(({ state }) => state === 'Failed').map((target) => describeTarget(template, target));
  const leaving = copies.filter(({ target }) => target.leaving);
  const underWay = leaving.filter((copy) => copy.target.state !== 'Unknown' && refusals(copy).length === 0);
  const leftOver = copies.filter(({ target }) => target.state === 'Left' || target.state === 'Unknown');
  const describe = ({ template, target }: Copy) => describeTarget(template, target);
  return progressOf(
    [...underWay.map(describe), ...unscheduled(copies)],
    [...strandedAmong(copies).map(describeStranded), ...leaving.flatMap(refusals)],
    leftOver.map((copy) => `An old copy is still there: ${describe(copy)}`),
  );
}
