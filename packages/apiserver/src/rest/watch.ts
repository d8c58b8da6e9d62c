import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { Fault, toStatus, type JsonObject } from '@flotilla/core';
import { isSet, wholeNumber } from '../http/request.ts';
import { jsonLineChunks } from '../limits/json-chunks.ts';
import type { Reservation } from '../limits/unread-responses.ts';
import type { View, ViewChange } from '../watch-cache.ts';
import { filterFor, scopeOf, type Filter, type ReadRequest } from './list.ts';
import type { Representation } from './representation.ts';

export interface Watch extends ReadRequest {
  signal: AbortSignal;
  /** Counts memory against this client. */
  reserve(bytes: number): Reservation;
}

/** Well within the time for which the cache keeps a change, so that a client can resume from its last bookmark. */
const bookmarkEveryMs = 20_000;

/** About how much memory a watch uses for each of the initial objects that it has yet to send. */
const bytesPerView = 300;

const line = (type: string, object: JsonObject) => jsonLineChunks({ type, object });

/** An object that enters or leaves the selection is added or deleted, as far as the watcher can tell. */
function toLine({ version, before, after }: ViewChange, filter: Filter, form: Representation): Iterable<string> {
  const [was, is] = [filter(before), filter(after)];
  const object = is ?? was;
  if (!object) return [];
  const type = is ? (was ? 'MODIFIED' : 'ADDED') : 'DELETED';
  return line(type, form.one({ ...object, metadata: { ...object.metadata, resourceVersion: String(version) } }));
}

/** Of the changes to an object's live status, which would all show the same, only the last is kept. */
export function withoutRepeats(changes: readonly ViewChange[]): ViewChange[] {
  const idOf = (view: View | undefined) => `${view?.namespace}/${view?.name}`;
  const isOfStatus = ({ before, after }: ViewChange) => before === after && after?.isLive;
  const last = new Map(changes.filter(isOfStatus).map((change) => [idOf(change.after), change]));
  return changes.filter((change) => !isOfStatus(change) || last.get(idOf(change.after)) === change);
}

function expired(version: number): Iterable<string> {
  const message = `Resource version ${version} is too old, or of another store. List again.`;
  return line('ERROR', toStatus(new Fault('Expired', message)));
}

/** The lines of a watch, in chunks that are made only as fast as the client reads them. A bad query throws before the first line. */
export async function watchLines(watch: Watch): Promise<AsyncGenerator<string>> {
  const { collection, query, form, signal } = watch;
  const filter = filterFor(watch);
  const marksInitialEnd = isSet(query, 'sendInitialEvents');
  const takesBookmarks = isSet(query, 'allowWatchBookmarks');
  const from = marksInitialEnd ? undefined : wholeNumber(query, 'resourceVersion');
  const initial: View[] = [];
  if (!from && query.get('sendInitialEvents') !== 'false')
    for await (const views of collection.pages(scopeOf(watch))) for (const view of views) initial.push(view);
  let version = from || collection.version;
  const bookmark = (annotations?: JsonObject) =>
    line('BOOKMARK', form.empty({ resourceVersion: String(version), annotations }));

  return (async function* () {
    const reservation = watch.reserve(initial.length * bytesPerView);
    for (const view of initial.splice(0).sort((a, b) => a.version - b.version)) {
      const object = filter(view);
      if (object) yield* line('ADDED', form.one(object));
      reservation.progressed();
    }
    reservation.release();
    if (marksInitialEnd) yield* bookmark({ 'k8s.io/initial-events-end': 'true' });

    let bookmarkAt = Date.now() + bookmarkEveryMs;
    for (let isLast = false; !isLast;) {
      isLast = signal.aborted;
      const next = await collection.changesSince(version);
      if (!next) return yield* expired(version);
      const { changes, upTo } = next;
      for (const change of withoutRepeats(changes)) yield* toLine(change, filter, form);
      version = upTo;
      if (takesBookmarks && (isLast || Date.now() >= bookmarkAt)) {
        bookmarkAt = Date.now() + bookmarkEveryMs;
        yield* bookmark();
      } else if (changes.length === 0) {
        await collection.changedAfter(version, signal, takesBookmarks ? bookmarkAt - Date.now() : undefined);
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
export async function sendLines(lines: AsyncIterable<string>, client: Writable, idleTimeoutMs = 30_000): Promise<void> {
  try {
    for await (const text of lines) {
      if (client.destroyed || !(client.write(text) || (await drains(client, idleTimeoutMs))))
        return void client.destroy();
    }
    client.end();
  } catch {
    client.destroy();
  }
}
