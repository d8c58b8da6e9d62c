import { Fault, matchesLabels, parseFieldSelector, parseJson, parseLabelSelector } from '@flotilla/core';
import { requiredFields, stringifyJson } from '@flotilla/core';
import type { JsonObject, KindInfo, Resource } from '@flotilla/core';
import { z } from 'zod';
import type { Collection, ListOptions, ObjectReader } from '../backend.ts';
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
  collection: Collection;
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

/** What lets a collection read less than all of its objects. */
export function scopeOf({ route, query }: ReadRequest): ListOptions {
  return { namespace: route.namespace, fields: requiredFields(query.get('fieldSelector') ?? '') };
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
export async function listPage(read: ReadRequest): Promise<JsonObject> {
  const { collection, query, form } = read;
  const filter = filterFor(read);
  const limit = wholeNumber(query, 'limit') || Infinity;
  const from = readContinueToken(query.get('continue'));
  const version = from?.version ?? collection.version;

  const items: Resource[] = [];
  const finish = (next?: string) => form.list(items, { resourceVersion: String(version), continue: next });
  const hasLabelSelector = Boolean(query.get('labelSelector'));
  for await (const views of collection.pages({ ...scopeOf(read), from, hasLabelSelector })) {
    for (const view of views) {
      const object = filter(view);
      if (!object) continue;
      const { namespace, name } = view;
      if (items.length === limit)
        return finish(Buffer.from(stringifyJson({ version, namespace, name })).toString('base64url'));
      items.push(object);
    }
  }
  return finish();
}
