import { count, displayStateAt } from '@flotilla/core';
import { useRef, useState, type KeyboardEvent } from 'react';
import { Bar, describeTally, Mark, Shape } from '../components/marks.tsx';
import { Link, urls } from '../routing.tsx';
import { titleOf, type Arrangement, type Column, type Row } from './arrange.ts';
import { visibleRange, layoutFor, moveCursor, offsetToReveal, type Layout } from './layout.ts';
import { useViewport } from './viewport.ts';

/** Identifies a cell by names, which survive reordering. Without `cluster`, it is the row's header. */
export interface CellId {
  row?: string;
  cluster?: string;
}

const cursorId = 'grid-cursor';

function ColumnHead({ column: { name, isReady }, at }: { column: Column; at: number }) {
  return (
    <div role="columnheader" aria-colindex={at + 2} title={isReady ? name : `${name} is not ready`}>
      {!isReady && <Mark tone="Unknown" label="Not ready" />}
      <Link href={urls.clusters(name)} tabIndex={-1}>
        {name}
      </Link>
    </div>
  );
}

interface RowProps {
  row: Row;
  at: number;
  columns: Column[];
  firstColumn: number;
  layout: Layout;
  cursor: CellId;
  selected: CellId;
  onSelect: (row: Row, cluster?: string) => void;
}

function GridRow({ row, at, columns, firstColumn, layout, cursor, selected, onSelect }: RowProps) {
  const [title, summary] = [titleOf(row), describeTally(row.tally) || 'on no cluster'];
  const cellProps = (cluster?: string) => ({
    id: cursor.row === row.id && cursor.cluster === cluster ? cursorId : undefined,
    'aria-selected': selected.row === row.id && selected.cluster === cluster,
    onClick: () => onSelect(row, cluster),
  });
  return (
    <div role="row" aria-rowindex={at + 2} style={{ top: at * layout.rowHeight }}>
      <div
        role="rowheader"
        aria-colindex={1}
        aria-label={`${title}: ${summary}`}
        title={`${title}: ${summary}`}
        {...cellProps()}
      >
        <span className="name">{title}</span>
        {layout.density === 'tight' ? (
          <Bar tally={row.tally} />
        ) : (
          <span className="muted">{count(row.objects, 'object')}</span>
        )}
      </div>
      {columns.map(({ name, index }, offset) => {
        const state = displayStateAt(row.cells, index);
        const label = `${title} on ${name}: ${state ?? 'not placed'}`;
        return (
          <div
            key={name}
            role="gridcell"
            aria-colindex={firstColumn + offset + 2}
            aria-label={label}
            title={label}
            data-tone={state}
            {...cellProps(name)}
          >
            {state && <Shape tone={state} />}
            {layout.density === 'worded' && state}
          </div>
        );
      })}
    </div>
  );
}

/** Applications by clusters. Only the visible cells are rendered, so a large fleet costs no more than a small one. */
export function Grid({ rows, columns, selected, onSelect }: Arrangement & Pick<RowProps, 'selected' | 'onSelect'>) {
  const scroller = useRef<HTMLDivElement>(null);
  const { left, top, width, height } = useViewport(scroller);
  const layout = layoutFor(width, columns.length);
  const { nameWidth, headHeight, cellWidth, rowHeight } = layout;
  const [firstRow, endRow] = visibleRange(top, height - headHeight, rowHeight);
  const [firstColumn, endColumn] = visibleRange(left, width - nameWidth, cellWidth);
  const shownColumns = columns.slice(firstColumn, endColumn);

  const [focused, setFocused] = useState(selected);
  const focusedRow = rows.findIndex(({ id }) => id === focused.row);
  const row = Math.max(0, focusedRow);
  const column = columns.findIndex(({ name }) => name === focused.cluster);
  const cursor = { row: rows[row]?.id, cluster: columns[column]?.name };
  const isCursorDrawn =
    row >= firstRow && row < endRow && (column < 0 || (column >= firstColumn && column < endColumn));

  const select: RowProps['onSelect'] = (chosen, cluster) => {
    setFocused({ row: chosen.id, cluster });
    onSelect(chosen, cluster);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== event.currentTarget || event.altKey || event.metaKey) return;
    const isChoice = event.key === 'Enter' || event.key === ' ';
    const next = moveCursor({ row, column }, (event.ctrlKey ? 'Control+' : '') + event.key, {
      row: rows.length - 1,
      column: columns.length - 1,
    });
    if (next || isChoice) event.preventDefault();
    if (isChoice && rows[row]) select(rows[row], cursor.cluster);
    if (!next) return;
    setFocused({ row: rows[next.row]?.id, cluster: columns[next.column]?.name });
    event.currentTarget.scrollIntoView({ block: 'nearest' });
    event.currentTarget.scrollTo(
      offsetToReveal(left, width - nameWidth, cellWidth, Math.max(0, next.column)),
      offsetToReveal(top, height - headHeight, rowHeight, next.row),
    );
  };

  const cssVariables: Record<string, string> = {
    '--name-width': `${nameWidth}px`,
    '--head-height': `${headHeight}px`,
    '--cell-width': `${cellWidth}px`,
    '--row-height': `${rowHeight}px`,
    '--grid-width': `${nameWidth + columns.length * cellWidth}px`,
    '--skipped': `${firstColumn * cellWidth}px`,
  };
  return (
    <div
      ref={scroller}
      className={`grid ${layout.density}`}
      style={cssVariables}
      role="grid"
      aria-label="Applications on clusters. Move with the arrow keys, and press Enter for the reason."
      aria-rowcount={rows.length + 1}
      aria-colcount={columns.length + 1}
      aria-activedescendant={isCursorDrawn ? cursorId : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div role="row" aria-rowindex={1} className="head">
        <div role="columnheader" aria-colindex={1} className="corner">
          Application
        </div>
        {shownColumns.map((one, offset) => (
          <ColumnHead key={one.name} column={one} at={firstColumn + offset} />
        ))}
      </div>
      <div role="rowgroup" style={{ height: rows.length * rowHeight }}>
        {rows.slice(firstRow, endRow).map((one, offset) => (
          <GridRow
            key={one.id}
            row={one}
            at={firstRow + offset}
            columns={shownColumns}
            onSelect={select}
            {...{ firstColumn, layout, cursor, selected }}
          />
        ))}
      </div>
    </div>
  );
}
