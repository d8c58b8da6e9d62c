/** The grid's measures, in pixels. */
export interface Layout {
  /** `worded` cells have room for a word, `plain` ones for a level heading, and `tight` ones for a shape alone. */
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
  const available = Math.floor((width - nameWidth - endGap) / columns);
  if (available < 72)
    return { density: 'tight', nameWidth, headHeight: 112, cellWidth: Math.max(28, available), rowHeight: 28 };
  return {
    density: available < 124 ? 'plain' : 'worded',
    nameWidth,
    headHeight: 36,
    cellWidth: available,
    rowHeight: 40,
  };
}

/** So many past each edge are drawn too, so that scrolling shows no gap. */
const overscan = 3;

/** The first of a run of equal items that is in view, and the one after the last. */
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
  /** The row's name is at -1. */
  column: number;
}

const page = 10;

/** Where a key takes the cursor. Nothing for a key that is not the grid's. */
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
