import { isJsonObject, joinApiVersion, listAt, mapAt, omit, stringAt } from '@flotilla/core';
import type { Json, JsonObject } from '@flotilla/core';
import type { Read } from './server.ts';

/** A schema without its descriptions, and with a plain `$ref` where OpenAPI wraps one in `allOf`. */
function trimSchema(node: Json): JsonObject {
  const { properties, items, additionalProperties, allOf, ...rest } = mapAt(node);
  const reference = stringAt(rest, '$ref') ?? stringAt(allOf, 0, '$ref');
  const fields = Object.entries(mapAt(properties)).map(([name, field]) => [name, trimSchema(field ?? {})]);
  return {
    ...omit(rest, ['description', 'x-kubernetes-group-version-kind', 'x-kubernetes-unions']),
    $ref: reference?.split('/').at(-1),
    items: items && trimSchema(items),
    additionalProperties: additionalProperties && trimSchema(additionalProperties),
    properties: properties && Object.fromEntries(fields),
  };
}

export interface Types {
  /** The name of the type of each `apiVersion/Kind`. */
  kinds: Record<string, string>;
  types: Record<string, JsonObject>;
}

/** Lists and discovery documents are never sent to a server. */
const isResponseOnly = (kind: string) => /List$|^(APIGroup|APIVersions|Status|WatchEvent)$/.test(kind);

/** Every type in the server's OpenAPI documents. */
export async function readTypes(read: Read): Promise<Types> {
  const { kinds, types }: Types = { kinds: {}, types: {} };
  for (const path of Object.keys(mapAt(await read('/openapi/v3'), 'paths')).sort()) {
    if (!/^api(s\/[^/]+)?\/v\d/.test(path)) continue;
    for (const [name, node] of Object.entries(mapAt(await read(`/openapi/v3/${path}`), 'components', 'schemas'))) {
      const served = listAt(node, 'x-kubernetes-group-version-kind');
      const kind = stringAt(served, 0, 'kind') ?? '';
      if (!isJsonObject(node) || isResponseOnly(kind)) continue;
      types[name] = trimSchema(node);
      // DeleteOptions is served under every version, and is listed under the first.
      if (kind)
        kinds[`${joinApiVersion(stringAt(served, 0, 'group') ?? '', stringAt(served, 0, 'version') ?? '')}/${kind}`] =
          name;
    }
  }
  return { kinds, types };
}
