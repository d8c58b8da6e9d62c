/** The grid's dimensions, in pixels. */
export interface Layout {
  /** `worded` cells fit a word, `plain` cells fit a horizontal column heading, and `tight` cells fit only a shape. */
  density: 'worded' | 'plain' | 'tight';
  nameWidth: number;
  headHeight: number;
  cellWidth: number;
  rowHeight: number;
}

/** Between the last column and the edge of the card. */
const endGap = 12;

export function layoutFor(width: number, columns: number): Layout {
  const nameWidth = width < 640 ? 128 : 240;
  const cellWidth = Math.floor((width - nameWidth - endGap) / columns);
  if (cellWidth < 72)
    return { density: 'tight', nameWidth, headHeight: 112, cellWidth: Math.max(28, cellWidth), rowHeight: 28 };
  return { density: cellWidth < 124 ? 'plain' : 'worded', nameWidth, headHeight: 36, cellWidth, rowHeight: 40 };
}

/** How many items past each edge are rendered too, so that scrolling shows no gap. */
const overscan = 3;

/** For a list of equally sized items: the index of the first item to render, and the index after the last. */
export function visibleRange(offset: number, extent: number, size: number): [number, number] {
  return [
    Math.max(0, Math.floor(offset / size) - overscan),
    Math.ceil((offset + Math.max(0, extent)) / size) + overscan,
  ];
}

/** The nearest scroll offset at which an item is wholly in view. */
export function offsetToReveal(offset: number, extent: number, size: number, index: number): number {
  return Math.min(index * size, Math.max(offset, (index + 1) * size - extent));
}

export interface Position {
  row: number;
  /** -1 is the row's header. */
  column: number;
}

const page = 10;

/** Where a key moves the cursor. Undefined for a key that the grid does not handle. */
export function moveCursor({ row, column }: Position, key: string, last: Position): Position | undefined {
  const targets: Record<string, Position> = {
    ArrowUp: { row: row - 1, column },
    ArrowDown: { row: row + 1, column },
    ArrowLeft: { row, column: column - 1 },
    ArrowRight: { row, column: column + 1 },
    PageUp: { row: row - page, column },
    PageDown: { row: row + page, column },
    Home: { row, column: -1 },
    End: { row, column: last.column },
    'Control+Home': { row: 0, column: -1 },
    'Control+End': last,
  };
  const target = targets[key];
  if (!target) return undefined;
  return {
    row: Math.max(0, Math.min(target.row, last.row)),
    column: Math.max(-1, Math.min(target.column, last.column)),
  };
}
