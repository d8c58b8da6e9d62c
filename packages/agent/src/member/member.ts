import { listAt, mapAt, pathOf, stringAt, type JsonObject, type KindInfo } from '@flotilla/core';
import { hasStatus, type MemberConnection } from './connection.ts';
import type { Discovery } from './discovery.ts';

/** One member cluster, as one hub's agent sees it. */
export interface Member {
  hubName: string;
  connection: MemberConnection;
  discovery: Discovery;
}

/** The metadata of every object of a kind, in one namespace or in all, a page at a time. */
export async function* listMetadata(
  connection: MemberConnection,
  kind: KindInfo,
  namespace?: string,
): AsyncGenerator<JsonObject> {
  let next = '';
  do {
    const page = await connection.sendIfPresent({
      method: 'GET',
      path: pathOf(kind, { namespace }),
      query: { limit: '500', continue: next },
      accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json',
    });
    for (const item of listAt(page, 'items')) yield { metadata: mapAt(item, 'metadata') };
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
