import { isEvent, type Cell, type GroupKind, type JsonObject, type Layout, type Resource } from '@flotilla/core';

/** The columns of a kind, and the cells of its objects, as a Table has them. kubectl shows priority 1 with `-o wide`. */
export function tableOf(kind: GroupKind, layout: Layout) {
  const name: Cell = ({ metadata }) => metadata.name;
  const usual = { ...(!isEvent(kind) && { NAME: name }), ...layout.usual };
  const columns = Object.entries({ ...usual, ...layout.wide, NAME: name });
  return {
    columnDefinitions: columns.map(([heading]): JsonObject => ({
      name: heading.charAt(0) + heading.slice(1).toLowerCase(),
      type: 'string',
      format: heading === 'NAME' ? 'name' : '',
      description: '',
      priority: Object.hasOwn(usual, heading) ? 0 : 1,
    })),
    cellsOf: (object: Resource) => columns.map(([, cell]) => cell(object) || '<none>'),
  };
}
