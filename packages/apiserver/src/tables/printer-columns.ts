import { age, keyOf, kinds, listAt, numberAt, stringAt, stringifyJson } from '@flotilla/core';
import type { Cell, Json, KindInfo, Layout } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { valuesAt } from './json-path.ts';

function cellFor(column: Json): Cell {
  return (object) => {
    const [value] = valuesAt(object, stringAt(column, 'jsonPath') ?? '');
    if (value === undefined || value === null) return undefined;
    if (typeof value !== 'string') return stringifyJson(value);
    return stringAt(column, 'type') === 'date' && Date.parse(value) ? age(value) : value;
  };
}

/** The `additionalPrinterColumns` of a kind whose CRD is on the hub, if it has any. */
export function printerColumns(reader: Reader, { plural, group }: KindInfo, version: string): Layout | undefined {
  const definition = reader.get('objects', keyOf({ ...kinds.crd, namespace: '', name: `${plural}.${group}` }));
  const served = listAt(definition?.body, 'spec', 'versions').find((entry) => stringAt(entry, 'name') === version);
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
