import { stringAt, type JsonObject } from '@flotilla/core';
import type { Logger } from 'pino';
import { hasStatus, type Requester, type Request } from './connection.ts';
import type { Discovery } from './discovery.ts';
import type { Schemas } from './schemas.ts';

/** One member cluster, as one hub's agent sees it. */
export interface Member {
  hubName: string;
  /** The only ones in which to read, write and watch. Absent for the whole cluster. */
  namespaces?: string[];
  connection: Requester;
  discovery: Discovery;
  schemas: Schemas;
  log: Logger;
}

/** A list, a page at a time. */
export async function* listPages(
  connection: Requester,
  list: Pick<Request, 'path' | 'query' | 'accept' | 'timeoutMs'>,
): AsyncGenerator<JsonObject> {
  let next = '';
  do {
    const page = await connection.send({
      ...list,
      method: 'GET',
      query: { ...list.query, limit: '500', continue: next },
    });
    yield page;
    next = stringAt(page, 'metadata', 'continue') ?? '';
  } while (next !== '');
}

/** Null if the member says that there is no such object. A 404 for a version that is no longer served does not say that. */
export async function readObject({ connection, discovery }: Member, path: string): Promise<JsonObject | null> {
  try {
    return await connection.send({ method: 'GET', path });
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    if (stringAt(error.details.body, 'details', 'name')) return null;
    await discovery.fresh();
    throw error;
  }
}
