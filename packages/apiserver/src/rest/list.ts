import { Fault, matchesLabels, parseFieldSelector, parseJson, parseLabelSelector, stringifyJson } from '@flotilla/core';
import type { JsonObject, KindInfo, Resource } from '@flotilla/core';
import { z } from 'zod';
import type { ObjectReader } from '../backend.ts';
import { wholeNumber } from '../http/request.ts';
import type { View } from '../watch-cache.ts';
import { requireSelectable } from './field-selectors.ts';
import type { Representation } from './representation.ts';
import type { Route } from './route.ts';

/** Renders a view if the request selects it. */
export type Filter = (view: View | undefined) => Resource | undefined;

/** A get, list or watch. */
export interface ReadRequest {
  kind: KindInfo;
  route: Route;
  reader: ObjectReader;
  query: URLSearchParams;
  form: Representation;
}

export function filterFor({ reader, kind, route, query }: ReadRequest): Filter {
  // `kubectl wait` names its object by a selector. The others are skipped unrendered, since a status can be costly.
  const selectedName = /^metadata\.name=([\w.-]+)$/.exec(query.get('fieldSelector') ?? '')?.[1];
  const { namespace, name = selectedName, version } = route;
  const labels = parseLabelSelector(query.get('labelSelector') ?? '');
  const matchesFields = parseFieldSelector(query.get('fieldSelector') ?? '', (field) =>
    requireSelectable(reader, { ...kind, version }, field),
  );
  return (view) => {
    if (!view || (namespace ?? view.namespace) !== view.namespace || (name ?? view.name) !== view.name)
      return undefined;
    // Selectors are matched against what the caller may see. Otherwise they would confirm guesses at a Secret's values.
    const object = reader.show(view);
    return object && matchesLabels(labels, object.metadata.labels) && matchesFields(object) ? object : undefined;
  };
}

const continueSchema = z.object({ version: z.number(), namespace: z.string(), name: z.string() });

function readContinueToken(token: string | null): z.infer<typeof continueSchema> | undefined {
  try {
    return token ? continueSchema.parse(parseJson(Buffer.from(token, 'base64url').toString())) : undefined;
  } catch {
    throw new Fault('BadRequest', 'The continue token is not one that the hub gave out. List again from the start.');
  }
}

/** One page. Later pages show newer state but keep the first page's version, so a watch from it misses nothing. */
export function listPage(read: ReadRequest): JsonObject {
  const { reader, kind, route, query, form } = read;
  const filter = filterFor(read);
  const limit = wholeNumber(query, 'limit') || Infinity;
  const from = readContinueToken(query.get('continue'));
  const version = from?.version ?? reader.version;

  const items: Resource[] = [];
  let next: string | undefined;
  const hasLabelSelector = Boolean(query.get('labelSelector'));
  for (const view of reader.list(kind, { namespace: route.namespace, from, hasLabelSelector })) {
    const object = filter(view);
    if (!object) continue;
    if (items.length === limit) {
      next = Buffer.from(stringifyJson({ version, namespace: view.namespace, name: view.name })).toString('base64url');
      break;
    }
    items.push(object);
  }
  return form.list(items, { resourceVersion: String(version), continue: next });
}
