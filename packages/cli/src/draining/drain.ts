import { count, describeRef, keyOf, shareChanges } from '@flotilla/core';
import type { FleetStatus, TemplateMove, ObjectRef, TargetStatus, TemplateStatus } from '@flotilla/core';
import { describePlacement, describeTarget } from '../output/status.ts';
import type { Progress } from '../waiting/progress.ts';

/** What a drain does to the objects on its cluster. */
export interface Drain {
  moving: TemplateMove[];
  /** Not divided, so not a drain's to move. */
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

function refOf({ template: { group, kind, namespace, name } }: Copy): ObjectRef {
  return { group, kind, namespace, name };
}

/** Why replicas that should leave do not. */
function strandedReason({ template, target }: Copy): string | undefined {
  if (target.replicas === undefined || template.placement === 'Scheduling') return undefined;
  if (target.stranded) return target.stranded;
  if (template.placement !== 'Scheduled') return template.message ?? `it is ${template.placement}`;
  return 'it is suspended there, or the drain was ended';
}

function strandedAmong(copies: readonly Copy[]): Drain['stranded'] {
  return copies.flatMap((copy) => {
    const reason = strandedReason(copy);
    return reason ? { ...refOf(copy), reason } : [];
  });
}

export function describeStranded(stranded: Drain['stranded'][number]): string {
  return `${describeRef(stranded)} has nowhere to go: ${stranded.reason}`;
}

/** @param after A status in which the scheduler has decided all that is on the cluster. */
export function drainBetween(cluster: string, before: FleetStatus, after: FleetStatus): Drain {
  const sharesOf = (template?: TemplateStatus) =>
    template?.targets.filter(({ replicas }) => replicas !== undefined) ?? [];
  const earlier = new Map(before.templates.map((template) => [keyOf(template), template]));
  const copies = copiesOn([cluster], after);
  const leaving = new Set(copies.filter(({ target }) => target.leaving).map(({ template }) => template));
  // A copy whose replacements were healthy already may be gone by now.
  const moving = after.templates.flatMap((template) => {
    const { group, kind, namespace, name } = template;
    const changes = shareChanges(sharesOf(earlier.get(keyOf(template))), sharesOf(template));
    const hasLeft = changes.some((change) => change.cluster === cluster && change.to === 0);
    return hasLeft || leaving.has(template) ? { group, kind, namespace, name, changes } : [];
  });
  const staying = copies.filter(
    ({ target }) => target.replicas === undefined && !target.leaving && target.state !== 'Removing',
  );
  return { moving, staying: staying.map(refOf), stranded: strandedAmong(copies) };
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

/** A cluster that is down cannot be waited for: its old copies go when it is back. */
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
