import { age, listAt, numberAt, stringAt, stringifyJson, type Cell, type Json, type Layout } from '@flotilla/core';
import { valuesAt } from './json-path.ts';

function cellFor(column: Json): Cell {
  return (object) => {
    const [value] = valuesAt(object, stringAt(column, 'jsonPath') ?? '');
    if (value === undefined || value === null) return undefined;
    if (typeof value !== 'string') return stringifyJson(value);
    return stringAt(column, 'type') === 'date' && Date.parse(value) ? age(value) : value;
  };
}

/** The `additionalPrinterColumns` of one version in a CRD. undefined if it has none. */
export function printerColumns(crd: Json | undefined, version: string): Layout | undefined {
  const served = listAt(crd, 'spec', 'versions').find((entry) => stringAt(entry, 'name') === version);
  const columns = listAt(served, 'additionalPrinterColumns');
  if (columns.length === 0) return undefined;
  const those = (isWide: boolean) =>
    Object.fromEntries(
      columns
        .filter((column) => Boolean(numberAt(column, 'priority')) === isWide)
        .map((column) => [stringAt(column, 'name')?.toUpperCase() ?? '', cellFor(column)]),
    );
  return { usual: those(false), wide: those(true) };
}
