import {
  Fault,
  isEvent,
  joinApiVersion,
  named,
  type JsonObject,
  type KindInfo,
  type Layout,
  type Resource,
} from '@flotilla/core';
import type { ObjectReader } from '../backend.ts';
import type { Route } from './route.ts';

/** The form in which a client wants its objects. */
export interface Representation {
  one(object: Resource): JsonObject;
  list(objects: Resource[], metadata: JsonObject): JsonObject;
  /** What a bookmark carries. */
  empty(metadata: JsonObject): JsonObject;
}

const apiVersion = 'meta.k8s.io/v1';

const metadataOnly: Representation = {
  one: ({ metadata }) => metadataOnly.empty(metadata),
  list: (objects, metadata) => ({
    apiVersion,
    kind: 'PartialObjectMetadataList',
    metadata,
    items: objects.map((object) => metadataOnly.one(object)),
  }),
  empty: (metadata) => ({ apiVersion, kind: 'PartialObjectMetadata', metadata }),
};

function whole({ kind }: KindInfo, { group, version }: Route): Representation {
  const own = joinApiVersion(group, version);
  return {
    one: (object) => object,
    list: (items, metadata) => ({ apiVersion: own, kind: `${kind}List`, metadata, items }),
    empty: (metadata) => ({ apiVersion: own, kind, metadata }),
  };
}

const inclusions = new Map<string, (object: Resource) => JsonObject | undefined>([
  ['Metadata', (object) => metadataOnly.one(object)],
  ['Object', (object) => object],
  ['None', () => undefined],
]);

/** kubectl shows the columns of priority 1 only with `-o wide`. */
function asTable(kind: KindInfo, layout: Layout, query: URLSearchParams): Representation {
  const included = inclusions.get(query.get('includeObject') || 'Metadata');
  if (!included) throw new Fault('BadRequest', 'includeObject must be Metadata, Object or None.');
  const usual = { ...(!isEvent(kind) && named), ...layout.usual };
  const columns = Object.entries({ ...usual, ...layout.wide, ...named });
  const columnDefinitions = columns.map(([heading]) => ({
    name: heading.charAt(0) + heading.slice(1).toLowerCase(),
    type: 'string',
    format: heading === 'NAME' ? 'name' : '',
    description: '',
    priority: Object.hasOwn(usual, heading) ? 0 : 1,
  }));
  const cellsOf = (object: Resource) => columns.map(([, cell]) => cell(object) || '<none>');
  const list: Representation['list'] = (objects, metadata) => ({
    apiVersion,
    kind: 'Table',
    metadata,
    columnDefinitions,
    rows: objects.map((object) => ({ cells: cellsOf(object), object: included(object) })),
  });
  return {
    list,
    one: (object) => list([object], { resourceVersion: object.metadata.resourceVersion }),
    empty: (metadata) => list([], metadata),
  };
}

/** The `as` of the first JSON type that the header accepts, such as `application/json;as=Table;v=v1;g=meta.k8s.io`. */
function formAskedBy(accept: string): string | undefined {
  const types = accept.split(',').map((type) => type.split(';').map((part) => part.trim()));
  const json = types.find(([type, ...rest]) => type === 'application/json' && !rest.includes('v=v1beta1'));
  return json?.find((part) => part.startsWith('as='))?.slice('as='.length);
}

export function representationFor(
  accept: string | undefined,
  { reader, kind, route, query }: { reader: ObjectReader; kind: KindInfo; route: Route; query: URLSearchParams },
): Representation {
  const form = formAskedBy(accept ?? '');
  if (form === 'Table') return asTable(kind, reader.columnsOf(kind, route.version), query);
  return form?.startsWith('PartialObjectMetadata') ? metadataOnly : whole(kind, route);
}
