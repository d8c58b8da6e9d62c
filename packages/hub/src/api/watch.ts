import { Fault, joinApiVersion, stringifyJson, toStatus, type JsonObject, type KindInfo } from '@flotilla/core';
import type { Catalog } from '@flotilla/store';
import type { History } from '../views/history.ts';
import type { ViewChange } from '../views/view.ts';
import { listViews } from '../views/views.ts';
import { filterFor, wholeNumber, type Filter } from './list.ts';
import { isSet } from './request.ts';
import type { Route } from './route.ts';

export interface Watch {
  catalog: Catalog;
  history: History;
  kind: KindInfo;
  route: Route;
  query: URLSearchParams;
  signal: AbortSignal;
}

const line = (type: string, object: JsonObject) => `${stringifyJson({ type, object })}\n`;

/** An object that enters or leaves the selection is added or deleted, as far as the watcher can tell. */
function toLine({ version, before, after }: ViewChange, filter: Filter): string | undefined {
  const [was, is] = [filter(before), filter(after)];
  const object = is ?? was;
  if (!object) return undefined;
  const type = is ? (was ? 'MODIFIED' : 'ADDED') : 'DELETED';
  return line(type, { ...object, metadata: { ...object.metadata, resourceVersion: String(version) } });
}

/** The lines of a watch, made only as fast as the client reads them. A bad query throws here, before the first. */
export function watchLines({ catalog, history, kind, route, query, signal }: Watch): AsyncGenerator<string> {
  const filter = filterFor(route, query);
  const wantsBookmark = isSet(query, 'sendInitialEvents');
  const from = wantsBookmark ? undefined : wholeNumber(query, 'resourceVersion');
  const initial =
    from || query.get('sendInitialEvents') === 'false' ? [] : listViews(catalog.current, kind, route.namespace);
  const { epoch } = history;
  let version = from || catalog.current.version;

  return (async function* () {
    for (const view of initial.splice(0).sort((a, b) => a.version - b.version)) {
      const object = filter(view);
      if (object) yield line('ADDED', object);
    }
    if (wantsBookmark) {
      const metadata = { resourceVersion: String(version), annotations: { 'k8s.io/initial-events-end': 'true' } };
      yield line('BOOKMARK', { apiVersion: joinApiVersion(route.group, route.version), kind: kind.kind, metadata });
    }
    while (!signal.aborted) {
      const changes = history.epoch === epoch ? history.since(kind, version) : undefined;
      if (!changes) {
        yield line(
          'ERROR',
          toStatus(new Fault('Expired', `Resource version ${version} is too old, or of another store. List again.`)),
        );
        return;
      }
      if (changes.length === 0) await history.next(kind, signal);
      for (const change of changes) {
        version = change.version;
        const text = toLine(change, filter);
        if (text) yield text;
      }
    }
  })();
}
