import { describeKey, sameJson, withoutOrigin, withStringDataEncoded } from '@flotilla/core';
import type { WaitReason, ObjectKey, TargetStatus } from '@flotilla/core';
import { currentReport, storedWaitReasons, type Prerequisites } from '@flotilla/scheduler';
import type { Binding, Reader, Work } from '@flotilla/store';
import { leftBehind } from './left-copies.ts';
import { readiness } from './readiness.ts';
import { sharesOf } from './shares.ts';
import { workStatus } from './work-state.ts';

function asOrphan(reader: Reader, { template: key, manifestId }: Work): Partial<TargetStatus> {
  const template = reader.get('objects', key);
  const wanted = template && withStringDataEncoded(withoutOrigin(template.body, template.exported));
  const isCurrent = !wanted || sameJson(wanted, reader.get('manifests', manifestId)?.manifest);
  const message = `Orphaned: the policy that put it there is gone${isCurrent ? '' : ', so it has an earlier version'}`;
  return { message, orphaned: isCurrent ? 'current' : 'outdated' };
}

function ofWork(reader: Reader, prerequisites: Prerequisites, work: Work, wait: WaitReason | undefined): TargetStatus {
  const status = workStatus(work, readiness(reader, work.cluster));
  if (work.options.suspended && currentReport(work)) status.suspended = true;
  const { state, message } = status;
  if (wait?.kind === 'Orphaned') return state === 'Applied' ? Object.assign(status, asOrphan(reader, work)) : status;
  if (wait?.kind === 'Removing' && state === 'Removing') {
    const clauses = [`It is held because ${wait.reason}`, message].filter(Boolean);
    return { ...status, state: 'Waiting', message: clauses.join('. ') };
  }
  if (wait && wait.kind !== 'Removing') return Object.assign(status, asHeld(work.cluster, wait));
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

/** What a template's rows, other than its Works, say of single clusters. Each map is by cluster. */
export interface Particulars {
  waitReasons: ReadonlyMap<string, WaitReason>;
  /** The wait reasons that the binding shows. */
  listedWaits: ReadonlyMap<string, WaitReason>;
  fields: ReadonlyMap<string, Partial<TargetStatus>>;
  shares: ReadonlyMap<string, number>;
  left: ReadonlyMap<string, { message: string; applications: string[] }>;
}

/** Most templates have no particulars, and share this. */
const none = new Map<string, never>();
const orNone = <T>(map: ReadonlyMap<string, T>) => (map.size > 0 ? map : none);
const byCluster = <T extends { cluster: string }>(rows: readonly T[] = []) =>
  orNone(new Map(rows.map((row) => [row.cluster, row])));

export function particularsOf(reader: Reader, key: ObjectKey): Particulars {
  const binding = reader.get('bindings', key);
  const fields = new Map<string, Partial<TargetStatus>>();
  for (const more of placementFields(binding)) {
    const known = fields.get(more.cluster);
    fields.set(more.cluster, known ? { ...known, ...more } : more);
  }
  return {
    waitReasons: orNone(storedWaitReasons(reader, key)),
    listedWaits: byCluster(binding?.waitReasons),
    fields: orNone(fields),
    shares: binding ? orNone(sharesOf(binding)) : none,
    left: byCluster(leftBehind(reader, key)),
  };
}

/** May repeat a cluster. */
export function clustersIn({ waitReasons, listedWaits, fields, shares, left }: Particulars): string[] {
  return [waitReasons, listedWaits, fields, shares, left].flatMap((map) => [...map.keys()]);
}

function withoutWork({ waitReasons, left }: Particulars, cluster: string): TargetStatus | undefined {
  const wait = waitReasons.get(cluster);
  if (wait && wait.kind !== 'Orphaned') return asHeld(cluster, wait);
  const leftover = left.get(cluster);
  return leftover && { cluster, state: 'Left', message: leftover.message };
}

/** A template's state on one cluster. undefined unless the cluster has it, should get it, or was left with it. */
export function targetOn(
  reader: Reader,
  prerequisites: Prerequisites,
  particulars: Particulars,
  cluster: string,
  work: Work | undefined,
): TargetStatus | undefined {
  const { waitReasons, fields } = particulars;
  const target = work
    ? ofWork(reader, prerequisites, work, waitReasons.get(cluster))
    : withoutWork(particulars, cluster);
  return target && Object.assign(target, fields.get(cluster));
}
