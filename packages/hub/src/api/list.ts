import {
  Fault,
  joinApiVersion,
  matchesLabels,
  parseFieldSelector,
  parseJson,
  parseLabelSelector,
  stringifyJson,
} from '@flotilla/core';
import type { JsonObject, KindInfo, Resource } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { z } from 'zod';
import type { View } from '../views/view.ts';
import { compareViews, listViews } from '../views/views.ts';
import type { Route } from './route.ts';

/** Renders a view if the request selects it. */
export type Filter = (view: View | undefined) => Resource | undefined;

export function filterFor({ namespace, name }: Route, query: URLSearchParams): Filter {
  const labels = parseLabelSelector(query.get('labelSelector') ?? '');
  const matchesFields = parseFieldSelector(query.get('fieldSelector') ?? '');
  return (view) => {
    if (!view || (namespace ?? view.namespace) !== view.namespace || (name ?? view.name) !== view.name)
      return undefined;
    const object = view.render();
    return matchesLabels(labels, object.metadata.labels) && matchesFields(object) ? object : undefined;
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
export function listPage(reader: Reader, kind: KindInfo, route: Route, query: URLSearchParams): JsonObject {
  const filter = filterFor(route, query);
  const limit = wholeNumber(query, 'limit') || Infinity;
  const from = readPlace(query.get('continue'));
  const version = from?.version ?? reader.version;

  const items: Resource[] = [];
  let next: string | undefined;
  for (const view of listViews(reader, kind, route.namespace)) {
    const object = !from || compareViews(view, from) >= 0 ? filter(view) : undefined;
    if (!object) continue;
    if (items.length === limit) {
      next = Buffer.from(stringifyJson({ version, namespace: view.namespace, name: view.name })).toString('base64url');
      break;
    }
    items.push(object);
  }
  const metadata = { resourceVersion: String(version), continue: next };
  return { apiVersion: joinApiVersion(route.group, route.version), kind: `${kind.kind}List`, metadata, items };
}
