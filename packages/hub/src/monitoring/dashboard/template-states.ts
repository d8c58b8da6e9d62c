import { cellOf, compareText, emptyCell, isRetryable, refOfKey, displayStateOf } from '@flotilla/core';
import type { FleetGroup, ObjectKey, DisplayState, TargetStatus, Trouble } from '@flotilla/core';
import { applicationsOf, currentReport, everyTemplate, Prerequisites, storedWaitReasons } from '@flotilla/scheduler';
import type { Reader, Work } from '@flotilla/store';
import { readiness } from '../../status/readiness.ts';
import { targetsOf } from '../../status/targets.ts';
import { placementMessage } from '../../status/work-state.ts';

/** What the fleet summary needs to know about one template. */
export interface TemplateState {
  key: ObjectKey;
  groups: FleetGroup[];
  /** One character for each cluster, in order of cluster name. */
  cells: string;
  troubles: Trouble[];
}

type Columns = ReadonlyMap<string, { index: number; isReady: boolean }>;

const maxNamedClusters = 3;

/** A key that changes whenever the rows do: a write raises the highest version, and a deletion lowers the count. */
function versionKeyOf(rows: readonly ({ version: number } | undefined)[]): string {
  let [count, version] = [0, 0];
  for (const row of rows) if (row) [count, version] = [count + 1, Math.max(version, row.version)];
  return `${count}@${version}`;
}

/** Waiting for a rollout is no problem. Suspensions, the brake and unready clusters are listed once, elsewhere. */
function isTrouble({ state, hold, suspended, blocked }: TargetStatus, display: DisplayState): boolean {
  if (display === 'Failing' || display === 'Drifted' || blocked) return true;
  if (display === 'Unknown') return state === 'Applied';
  return display === 'Held' && (hold === 'Prerequisite' || (!hold && !suspended));
}

function placementTroubles(reader: Reader, key: ObjectKey): Trouble[] {
  const binding = reader.get('bindings', key);
  const trouble = { object: refOfKey(key), clusters: { count: 0, some: [] } };
  if (binding?.state === 'NoCluster')
    return [{ ...trouble, standing: 'Failing', reason: placementMessage(binding) ?? '' }];
  const isUnclaimed = !binding && reader.get('objects', key);
  return isUnclaimed ? [{ ...trouble, standing: 'Held', reason: 'No policy selects it' }] : [];
}

/** A fast path for `displayStateOf` that covers most Works without a wait reason. Undefined for the rest. */
function quickDisplayState(work: Work, isReady: boolean): DisplayState | undefined {
  if (!isReady) return 'Unknown';
  const report = currentReport(work);
  const { health, drift, notKept } = report?.observed ?? {};
  const isHealthy = report?.state === 'Applied' && health?.status === 'Healthy' && !drift && !notKept;
  if (!isHealthy || work.tombstone) return undefined;
  return work.options.suspended ? 'Held' : 'Healthy';
}

function stateOf(reader: Reader, key: ObjectKey, columns: Columns, prerequisites: Prerequisites): TemplateState {
  const object = refOfKey(key);
  const waitReasons = storedWaitReasons(reader, key);
  const placements = reader.get('bindings', key)?.placements ?? [];
  const stranded = new Set(placements.flatMap((placement) => placement.stranded ?? []).map(({ cluster }) => cluster));
  const cells = Array<string>(columns.size).fill(emptyCell);
  const remaining: Work[] = [];
  for (const work of reader.find('works', 'template', key)) {
    const column = columns.get(work.cluster);
    const isPlain = column && !waitReasons.has(work.cluster) && !stranded.has(work.cluster);
    const display = isPlain && quickDisplayState(work, column.isReady);
    if (column && display) cells[column.index] = cellOf(display);
    else remaining.push(work);
  }

  const troubles = new Map<string, Trouble>();
  for (const target of targetsOf(reader, prerequisites, key, waitReasons, remaining)) {
    const column = columns.get(target.cluster)?.index;
    if (column === undefined || cells[column] !== emptyCell) continue;
    const { state: display, reason } = displayStateOf(target);
    cells[column] = cellOf(display);
    if (!isTrouble(target, display)) continue;
    const id = `${display} ${reason}`;
    const trouble = troubles.get(id) ?? { object, standing: display, reason, clusters: { count: 0, some: [] } };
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

/** Caches each template's state until one of its rows changes, so that polling recomputes only what has changed. */
export class TemplateStateCache {
  #known = new Map<ObjectKey, { versions: string; state: TemplateState }>();
  #last: { reader?: Reader; version?: number } = {};

  of(reader: Reader): TemplateState[] {
    if (reader !== this.#last.reader) this.#known.clear();
    if (reader !== this.#last.reader || reader.version !== this.#last.version) this.#update(reader);
    this.#last = { reader, version: reader.version };
    return [...this.#known.values()].map((known) => known.state);
  }

  #update(reader: Reader): void {
    const members = reader.all('members').sort((a, b) => compareText(a.name, b.name));
    const columns = new Map(
      members.map(({ name }, index) => [name, { index, isReady: readiness(reader, name).ready === 'True' }]),
    );
    const fleet = versionKeyOf([...members, ...reader.all('memberStatuses')]);
    const prerequisites = new Prerequisites(reader);
    const entries = [...everyTemplate(reader)].map((key) => {
      const own = (['objects', 'bindings', 'waits', 'staged'] as const).map((table) => reader.get(table, key));
      const rows = [own, reader.find('works', 'template', key), reader.find('leftCopies', 'template', key)];
      const versions = [fleet, ...rows.map(versionKeyOf)].join();
      const known = this.#known.get(key);
      const state = known?.versions === versions ? known.state : stateOf(reader, key, columns, prerequisites);
      return [key, { versions, state }] as const;
    });
    this.#known = new Map(entries);
  }
}
