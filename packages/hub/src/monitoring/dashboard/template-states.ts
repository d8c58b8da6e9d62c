import { cellOf, compareText, emptyCell, isRetryable, refOfKey, displayStateOf } from '@flotilla/core';
import type { FleetGroup, WaitReason, ObjectKey, DisplayState, TargetStatus, Trouble } from '@flotilla/core';
import { applicationsOf, currentReport, everyTemplate, Prerequisites } from '@flotilla/scheduler';
import type { Binding, Reader, Work } from '@flotilla/store';
import { readiness } from '../../status/readiness.ts';
import { targetsOf } from '../../status/targets.ts';
import { placementMessage } from '../../status/work-state.ts';

/** What the fleet's summary needs of one template. */
export interface TemplateState {
  key: ObjectKey;
  groups: FleetGroup[];
  /** For each cluster, in order of name. */
  cells: string;
  troubles: Trouble[];
}

type Columns = ReadonlyMap<string, { index: number; isReady: boolean }>;

const maxNamedClusters = 3;

/** Rows that differ have another stamp: a write raises the highest version, and a deletion alone lowers the count. */
function versionKeyOf(rows: readonly ({ version: number } | undefined)[]): string {
  let [count, version] = [0, 0];
  for (const row of rows) if (row) [count, version] = [count + 1, Math.max(version, row.version)];
  return `${count}@${version}`;
}

/** The clusters that only a policy which is gone has put it on. */
function orphanedOn({ placements, required = [] }: Binding): string[] {
  const clustersOf = (isGone: boolean) =>
    placements.filter(({ orphanedAt }) => (orphanedAt !== undefined) === isGone).flatMap(({ targets }) => targets);
  const orphans = clustersOf(true).map(({ cluster }) => cluster);
  if (orphans.length === 0) return [];
  const wanted = new Set([...clustersOf(false), ...required].map(({ cluster }) => cluster));
  return orphans.filter((cluster) => !wanted.has(cluster));
}

/** As the scheduler last stored them. `status` decides anew, which is too slow for a whole fleet every second. */
function waitReasonsOf(reader: Reader, key: ObjectKey): Map<string, WaitReason> {
  const binding = reader.get('bindings', key);
  const waitReasons = new Map<string, WaitReason>();
  for (const cluster of binding ? orphanedOn(binding) : []) waitReasons.set(cluster, { kind: 'Orphaned', reason: '' });
  for (const { cluster, brake } of reader.find('works', 'template', key))
    if (brake?.verdict === 'held') waitReasons.set(cluster, { kind: 'Brake', reason: brake.reason });
  for (const hold of binding?.waitReasons ?? reader.get('staged', key)?.waitReasons ?? [])
    waitReasons.set(hold.cluster, hold);
  return waitReasons;
}

/** Waiting for its turn is no trouble, and a suspension, the brake or a cluster that is down is told of once, elsewhere. */
function isTrouble({ state, hold, suspended, blocked }: TargetStatus, standing: DisplayState): boolean {
  if (standing === 'Failing' || standing === 'Drifted' || blocked) return true;
  if (standing === 'Unknown') return state === 'Applied';
  return standing === 'Held' && (hold === 'Prerequisite' || (!hold && !suspended));
}

function placementTroubles(reader: Reader, key: ObjectKey): Trouble[] {
  const binding = reader.get('bindings', key);
  const trouble = { object: refOfKey(key), clusters: { count: 0, some: [] } };
  if (binding?.state === 'NoCluster')
    return [{ ...trouble, standing: 'Failing', reason: placementMessage(binding) ?? '' }];
  return !binding && reader.get('objects', key)
    ? [{ ...trouble, standing: 'Held', reason: 'No policy selects it' }]
    : [];
}

/** What `displayStateOf` makes of nearly every Work that has no hold, at a small part of the cost. Nothing for the others. */
function quickDisplayState(work: Work, isReady: boolean): DisplayState | undefined {
  if (!isReady) return 'Unknown';
  const report = currentReport(work);
  const { health, drift, notKept } = report?.observed ?? {};
  const isHealthy = report?.state === 'Applied' && health?.status === 'Healthy' && !drift && !notKept;
  if (!isHealthy || work.tombstone) return undefined;
  return work.options.suspended ? 'Held' : 'Healthy';
}

function templateStateOf(
  reader: Reader,
  key: ObjectKey,
  columns: Columns,
  prerequisites: Prerequisites,
): TemplateState {
  const object = refOfKey(key);
  const waitReasons = waitReasonsOf(reader, key);
  const placements = reader.get('bindings', key)?.placements ?? [];
  const stranded = new Set(placements.flatMap((placement) => placement.stranded ?? []).map(({ cluster }) => cluster));
  const cells = Array<string>(columns.size).fill(emptyCell);
  const remaining: Work[] = [];
  for (const work of reader.find('works', 'template', key)) {
    const column = columns.get(work.cluster);
    const isPlain = column && !waitReasons.has(work.cluster) && !stranded.has(work.cluster);
    const standing = isPlain && quickDisplayState(work, column.isReady);
    if (column && standing) cells[column.index] = cellOf(standing);
    else remaining.push(work);
  }

  const troubles = new Map<string, Trouble>();
  for (const target of targetsOf(reader, prerequisites, key, waitReasons, remaining)) {
    const column = columns.get(target.cluster)?.index;
    if (column === undefined || cells[column] !== emptyCell) continue;
    const { state: standing, reason } = displayStateOf(target);
    cells[column] = cellOf(standing);
    if (!isTrouble(target, standing)) continue;
    const id = `${standing} ${reason}`;
    const trouble = troubles.get(id) ?? { object, standing, reason, clusters: { count: 0, some: [] } };
    troubles.set(id, trouble);
    if (isRetryable(target)) trouble.retryable = true;
    if (++trouble.clusters.count <= maxNamedClusters) trouble.clusters.some.push(target.cluster);
  }
  const applications = applicationsOf(reader, key).map((name): FleetGroup => ({ kind: 'application', name }));
  return {
    key,
    groups: applications.length > 0 ? applications : [{ kind: 'namespace', name: object.namespace }],
    cells: cells.join(''),
    troubles: [...placementTroubles(reader, key), ...troubles.values()],
  };
}

/** Keeps each template's digest until one of its rows changes, so that a look at a large fleet costs what has changed. */
export class TemplateStateCache {
  #known = new Map<ObjectKey, { stamp: string; digest: TemplateState }>();
  #source: { reader?: Reader; version?: number } = {};

  of(reader: Reader): TemplateState[] {
    if (reader !== this.#source.reader) this.#known.clear();
    if (reader !== this.#source.reader || reader.version !== this.#source.version) this.#update(reader);
    this.#source = { reader, version: reader.version };
    return [...this.#known.values()].map((known) => known.digest);
  }

  #update(reader: Reader): void {
    const members = reader.all('members').sort((a, b) => compareText(a.name, b.name));
    const columns = new Map(
      members.map(({ name }, index) => [name, { index, isReady: readiness(reader, name).ready === 'True' }]),
    );
    const fleet = versionKeyOf([...members, ...reader.all('memberStatuses')]);
    const prerequisites = new Prerequisites(reader);
    const entries = [...everyTemplate(reader)].map((key) => {
      const own = (['objects', 'bindings', 'staged'] as const).map((table) => reader.get(table, key));
      const rows = [own, reader.find('works', 'template', key), reader.find('events', 'template', key)];
      const stamp = [fleet, ...rows.map(versionKeyOf)].join();
      const known = this.#known.get(key);
      return [
        key,
        known?.stamp === stamp ? known : { stamp, digest: templateStateOf(reader, key, columns, prerequisites) },
      ] as const;
    });
    this.#known = new Map(entries);
  }
}
