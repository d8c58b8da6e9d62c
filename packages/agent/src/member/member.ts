import { isJsonObject, listAt, stringAt, type JsonObject } from '@flotilla/core';
import type { Logger } from 'pino';
import { looksLikeNotFound, type Requester, type Request, type MemberConnection } from './connection.ts';
import type { Discovery } from './discovery.ts';
import type { Schemas } from './schemas.ts';

/** One member cluster, as one hub's agent sees it. */
export interface Member {
  hubName: string;
  /** The only namespaces in which to read, write and watch. Absent for the whole cluster. */
  namespaces?: string[];
  connection: Requester;
  discovery: Discovery;
  schemas: Schemas;
  log: Logger;
}

/** A member whose requests are sent as they are, and not as dry runs. */
export type ConnectedMember = Member & { connection: MemberConnection };

type List = Pick<Request, 'path' | 'query' | 'accept' | 'timeoutMs' | 'urgent'>;

/** The Accept header for a list with only the metadata of each object. */
export const asMetadata = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

export async function* listPages(connection: Requester, list: List): AsyncGenerator<JsonObject> {
  let next = '';
  do {
    const query = { ...list.query, limit: '500', continue: next };
    const page = await connection.send({ ...list, method: 'GET', query });
    yield page;
    next = stringAt(page, 'metadata', 'continue') ?? '';
  } while (next !== '');
}

export async function* listItems(connection: Requester, list: List): AsyncGenerator<JsonObject> {
  for await (const page of listPages(connection, list)) yield* listAt(page, 'items').filter(isJsonObject);
}

/** Returns null if the object does not exist. Throws on a 404 for an API version that is no longer served. */
export async function readObject({ connection, discovery }: Member, path: string): Promise<JsonObject | null> {
  try {
    return await connection.send({ method: 'GET', path });
  } catch (error) {
    if (!looksLikeNotFound(error)) throw error;
    if (stringAt(error.details.body, 'details', 'name')) return null;
    await discovery.fresh();
    throw error;
  }
}
