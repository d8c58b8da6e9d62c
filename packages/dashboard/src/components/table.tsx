import type { ReactNode } from 'react';
import { useShowMore } from './lists.tsx';

export interface TableRow {
  key: string | number;
  /** One for each column. The first names the row. */
  cells: ReactNode[];
}

/** In a narrow window, a table with more columns than this shows each row as a block with one line per cell. */
const maxNarrowColumns = 3;

/** @param props.first How many rows come before "Show more". If absent, all. */
export function Table(props: { label: string; columns: readonly string[]; rows: TableRow[]; first?: number }) {
  const { label, columns, rows, first = Infinity } = props;
  const { shown, more } = useShowMore(rows, first);
  return (
    <>
      <div
        className={columns.length > maxNarrowColumns ? 'table stacks' : 'table'}
        role="group"
        aria-label={label}
        tabIndex={0}
      >
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column} scope="col">
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ key, cells: [name, ...rest] }) => (
              <tr key={key}>
                <th scope="row" data-column={columns[0]}>
                  <div>{name}</div>
                </th>
                {rest.map((cell, at) => (
                  <td key={at} data-column={columns[at + 1]}>
                    <div>{cell}</div>
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </>
  );
}
