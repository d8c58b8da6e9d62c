import { compareText, describeKey, sameJson, withoutOrigin, withStringDataEncoded } from '@flotilla/core';
import type { WaitReason, ObjectKey, TargetStatus } from '@flotilla/core';
import { currentReport, type Prerequisites } from '@flotilla/scheduler';
import type { Binding, Reader, Work } from '@flotilla/store';
import { leftBehind } from './left-copies.ts';
import { readiness } from './readiness.ts';
import { workStatus } from './work-state.ts';

function asOrphan(reader: Reader, { template: key, manifestId }: Work): Partial<TargetStatus> {
  const template = reader.get('objects', key);
  const wanted = template && withStringDataEncoded(withoutOrigin(template.body, template.exported));
  const isCurrent = !wanted || sameJson(wanted, reader.get('manifests', manifestId)?.manifest);
  const message = `Orphaned: the policy that put it there is gone${isCurrent ? '' : ', so it has an earlier version'}`;
  return { message, orphaned: isCurrent ? 'current' : 'outdated' };
}

function ofWork(reader: Reader, prerequisites: Prerequisites, work: Work, wait: WaitReason | undefined): TargetStatus {
  const { reason: _reason, ...plain } = workStatus(work, readiness(reader, work.cluster));
  const status = { ...plain, suspended: (work.options.suspended && currentReport(work) && true) || undefined };
  const { state, message } = status;
  if (wait?.kind === 'Orphaned') return state === 'Applied' ? { ...status, ...asOrphan(reader, work) } : status;
  if (wait?.kind === 'Removing' && state === 'Removing') {
    const clauses = [`It is held because ${wait.reason}`, message].filter(Boolean);
    return { ...status, state: 'Waiting', message: clauses.join('. ') };
  }
  if (wait && wait.kind !== 'Removing') return { ...status, ...asHeld(work.cluster, wait) };
  const blocker = state === 'Pending' && prerequisites.blocking(work);
  return blocker ? { ...status, state: 'Waiting', message: `It goes after ${describeKey(blocker.template)}` } : status;
}

function asHeld(cluster: string, { kind, reason }: WaitReason): TargetStatus {
  return { cluster, state: 'Held', hold: kind, message: reason };
}

/** What the placements say of each cluster: its share, and why the template is leaving it or cannot leave. */
function placementFields(binding: Binding | undefined): (Pick<TargetStatus, 'cluster'> & Partial<TargetStatus>)[] {
  return (binding?.placements ?? []).flatMap(({ targets, departures = [], stranded = [] }) => [
    ...targets.filter(({ replicas }) => replicas !== undefined),
    ...departures.flatMap(({ cluster, purge, reason }) => (purge === 'Alongside' ? [] : { cluster, leaving: reason })),
    ...stranded.map(({ cluster, reason }) => ({ cluster, stranded: reason })),
  ]);
}

/** A template's state on each cluster that has it, should get it, or was left with it. */
export function targetsOf(
  reader: Reader,
  prerequisites: Prerequisites,
  key: ObjectKey,
  waitReasons: ReadonlyMap<string, WaitReason>,
  works: readonly Work[] = reader.find('works', 'template', key),
): TargetStatus[] {
  const targets = new Map<string, TargetStatus>();
  for (const { cluster, message } of leftBehind(reader, key)) targets.set(cluster, { cluster, state: 'Left', message });
  for (const [cluster, wait] of waitReasons) if (wait.kind !== 'Orphaned') targets.set(cluster, asHeld(cluster, wait));
  for (const work of works)
    targets.set(work.cluster, ofWork(reader, prerequisites, work, waitReasons.get(work.cluster)));
  for (const fields of placementFields(reader.get('bindings', key))) {
    const target = targets.get(fields.cluster);
    if (target) targets.set(fields.cluster, { ...target, ...fields });
  }
  return [...targets.values()].sort((a, b) => compareText(a.cluster, b.cluster));
}
