import {
  displayStateAt,
  displayStates,
  type FleetGroup,
  type FleetRow,
  type FleetSummary,
  type DisplayState,
} from '@flotilla/core';
import type { Tally } from '../components/marks.tsx';

export interface Row extends FleetRow {
  id: string;
  tally: Tally;
}

export interface Column {
  name: string;
  isReady: boolean;
  /** Its place in a row's cells. */
  index: number;
  tally: Tally;
}

export interface Arrangement {
  rows: Row[];
  columns: Column[];
  tally: Tally;
}

/** These move a cluster to the left. Others come and go with every rollout, and would keep the columns jumping. */
const wrong: readonly DisplayState[] = ['Failing', 'Unknown', 'Drifted'];
const unsettled = displayStates.filter((standing) => standing !== 'Healthy');

export const byName = new Intl.Collator('en', { numeric: true }).compare;

export const idOf = ({ kind, name }: FleetGroup) => `${kind}/${name}`;

export function titleOf({ kind, name }: FleetGroup): string {
  return kind === 'application' ? name : name ? `${name}/*` : 'Cluster-scoped';
}

/** By which standings there are, and not by how many, so that the order holds still while counts change. */
function worstFirst(order: readonly DisplayState[], left: Tally, right: Tally): number {
  const deciding = order.find((standing) => !left[standing] !== !right[standing]);
  return deciding ? (left[deciding] ? -1 : 1) : 0;
}

function add(tally: Tally, standing: DisplayState): void {
  tally[standing] = (tally[standing] ?? 0) + 1;
}

const has = (name: string, part = '') => name.toLowerCase().includes(part.trim().toLowerCase());

/** The rows and columns whose names have these parts, with what is wrong at the top left. */
export function arrange(
  fleet: Pick<FleetSummary, 'rows' | 'clusters'>,
  filter: { rows?: string; columns?: string } = {},
): Arrangement {
  const columns = fleet.clusters
    .map(({ name, ready }, index): Column => ({ name, isReady: ready === 'True', index, tally: {} }))
    .filter(({ name }) => has(name, filter.columns));
  const rows = fleet.rows
    .filter((row) => has(titleOf(row), filter.rows))
    .map((row): Row => ({ ...row, id: idOf(row), tally: {} }));
  const tally: Tally = {};
  for (const row of rows) {
    for (const column of columns) {
      const standing = displayStateAt(row.cells, column.index);
      if (!standing) continue;
      add(row.tally, standing);
      add(column.tally, standing);
      add(tally, standing);
    }
  }
  const sortTally = (column: Column): Tally => (column.isReady ? column.tally : { Unknown: 1 });
  columns.sort((a, b) => worstFirst(wrong, sortTally(a), sortTally(b)) || byName(a.name, b.name));
  rows.sort((a, b) => worstFirst(unsettled, a.tally, b.tally) || byName(a.id, b.id));
  return { rows, columns, tally };
}
