import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { Fault, toStatus, type JsonObject } from '@flotilla/core';
import type { Catalog } from '@flotilla/store';
import type { Hold } from '../limits/unread-responses.ts';
import { lineInPieces } from '../limits/json-chunks.ts';
import type { History } from '../watch-cache.ts';
import type { ViewChange } from '../../../hub/src/kinds/views.ts';
import { listViews } from '../../../hub/src/views/views.ts';
import { filterFor, wholeNumber, type Filter, type Reading } from './list.ts';
import type { Representation } from './representation.ts';
import { isSet } from '../http/request.ts';

export interface Watch extends Reading {
  catalog: Catalog;
  history: History;
  signal: AbortSignal;
  /** Counts memory against this client. */
  hold(bytes: number): Hold;
}

/** Well within the time for which History keeps a change, so that a watcher who is cut off can go on from the last. */
const bookmarkEveryMs = 20_000;

/** About what a watch holds for each object that it has yet to send at its start. */
const bytesPerView = 300;

const line = (type: string, object: JsonObject) => lineInPieces({ type, object });

/** An object that enters or leaves the selection is added or deleted, as far as the watcher can tell. */
function toLine({ version, before, after }: ViewChange, filter: Filter, form: Representation): Iterable<string> {
  const [was, is] = [filter(before), filter(after)];
  const object = is ?? was;
  if (!object) return [];
  const type = is ? (was ? 'MODIFIED' : 'ADDED') : 'DELETED';
  return line(type, form.one({ ...object, metadata: { ...object.metadata, resourceVersion: String(version) } }));
}

function expired(version: number): Iterable<string> {
  const message = `Resource version ${version} is too old, or of another store. List again.`;
  return line('ERROR', toStatus(new Fault('Expired', message)));
}

/** The lines of a watch, in pieces that are made only as fast as the client reads them. A bad query throws here, before the first. */
export function watchLines(watch: Watch): AsyncGenerator<string> {
  const { catalog, history, kind, route, query, form, signal } = watch;
  const filter = filterFor(catalog.current, watch);
  const marksInitialEnd = isSet(query, 'sendInitialEvents');
  const takesBookmarks = isSet(query, 'allowWatchBookmarks');
  const from = marksInitialEnd ? undefined : wholeNumber(query, 'resourceVersion');
  const initial =
    from || query.get('sendInitialEvents') === 'false' ? [] : listViews(catalog.current, kind, route.namespace);
  const { epoch } = history;
  let version = from || catalog.current.version;
  const bookmark = (annotations?: JsonObject) =>
    line('BOOKMARK', form.empty({ resourceVersion: String(version), annotations }));

  return (async function* () {
    const hold = watch.hold(initial.length * bytesPerView);
    for (const view of initial.splice(0).sort((a, b) => a.version - b.version)) {
      const object = filter(view);
      if (object) yield* line('ADDED', form.one(object));
      hold.progressed();
    }
    hold.release();
    if (marksInitialEnd) yield* bookmark({ 'k8s.io/initial-events-end': 'true' });

    let bookmarkAt = Date.now() + bookmarkEveryMs;
    for (let isLast = false; !isLast;) {
      isLast = signal.aborted;
      const changes = history.epoch === epoch ? history.since(kind, version) : undefined;
      if (!changes) return yield* expired(version);
      const upTo = Math.max(version, history.latest);
      for (const change of changes) yield* toLine(change, filter, form);
      version = upTo;
      if (takesBookmarks && (isLast || Date.now() >= bookmarkAt)) {
        bookmarkAt = Date.now() + bookmarkEveryMs;
        yield* bookmark();
      } else if (changes.length === 0) {
        await history.next(kind, signal, takesBookmarks ? bookmarkAt - Date.now() : undefined);
      }
    }
  })();
}

/** Resolves to whether the client has read what was written, before it went away or the time was up. */
async function drains(client: Writable, withinMs: number): Promise<boolean> {
  const givingUp = new AbortController();
  const giveUp = () => givingUp.abort();
  const timer = setTimeout(giveUp, withinMs);
  client.once('close', giveUp);
  const drained = await once(client, 'drain', { signal: givingUp.signal }).then(Boolean, () => false);
  clearTimeout(timer);
  client.off('close', giveUp);
  return drained;
}

/** Sends a watch at the client's pace, and drops a client that has stopped reading. It never fails. */
export async function sendLines(lines: AsyncIterable<string>, client: Writable, patienceMs = 30_000): Promise<void> {
  try {
    for await (const text of lines) {
      if (client.destroyed || !(client.write(text) || (await drains(client, patienceMs)))) return void client.destroy();
    }
    client.end();
  } catch {
    client.destroy();
  }
}
