import { Fault, matchesLabels, parseFieldSelector, parseJson, parseLabelSelector, stringifyJson } from '@flotilla/core';
import type { JsonObject, KindInfo, Resource } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { z } from 'zod';
import type { Caller } from '../../../hub/src/access/caller.ts';
import { shownTo } from '../../../hub/src/access/reading.ts';
import type { View } from '../../../hub/src/kinds/views.ts';
import { viewsFrom } from '../../../hub/src/views/views.ts';
import { requireSelectable } from './field-selectors.ts';
import type { Representation } from './representation.ts';
import type { Route } from './route.ts';

/** Renders a view if the request selects it. */
export type Filter = (view: View | undefined) => Resource | undefined;

/** A get, list or watch. */
export interface Reading {
  kind: KindInfo;
  route: Route;
  caller: Caller;
  query: URLSearchParams;
  form: Representation;
}

export function filterFor(reader: Reader, { kind, route, query, caller }: Reading): Filter {
  const { namespace, name, version } = route;
  const labels = parseLabelSelector(query.get('labelSelector') ?? '');
  const matchesFields = parseFieldSelector(query.get('fieldSelector') ?? '', (field) =>
    requireSelectable(reader, kind, version, field),
  );
  return (view) => {
    if (!view || (namespace ?? view.namespace) !== view.namespace || (name ?? view.name) !== view.name)
      return undefined;
    // Selectors see only what the caller may, or they would answer guesses at the rest.
    const object = shownTo(caller, view);
    return object && matchesLabels(labels, object.metadata.labels) && matchesFields(object) ? object : undefined;
  };
}

export function wholeNumber(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (!text) return undefined;
  if (!/^\d+$/.test(text)) throw new Fault('BadRequest', `${name} must be a whole number.`);
  return Number(text);
}

const placeSchema = z.object({ version: z.number(), namespace: z.string(), name: z.string() });

function readPlace(token: string | null): z.infer<typeof placeSchema> | undefined {
  try {
    return token ? placeSchema.parse(parseJson(Buffer.from(token, 'base64url').toString())) : undefined;
  } catch {
    throw new Fault('BadRequest', 'The continue token is not one that the hub gave out. List again from the start.');
  }
}

/** One page. Later pages show newer state but keep the first page's version, so a watch from it misses nothing. */
export function listPage(reader: Reader, reading: Reading): JsonObject {
  const { kind, route, query, form } = reading;
  const filter = filterFor(reader, reading);
  const limit = wholeNumber(query, 'limit') || Infinity;
  const from = readPlace(query.get('continue'));
  const version = from?.version ?? reader.version;

  const items: Resource[] = [];
  let next: string | undefined;
  for (const view of viewsFrom(from, reader, kind, route.namespace, Boolean(query.get('labelSelector')))) {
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
