/**
 * An API server that is starting lists only some of its kinds, and behind a load balancer another server may answer
 * for its readiness. So a kind's absence from discovery is checked against what the cluster has stored, which every
 * server reads alike.
 */
import { kindDefinedBy, kinds, listAt, pathOf, stringAt, valueAt } from '@flotilla/core';
import type { Json, JsonObject, KindInfo } from '@flotilla/core';
import { hasStatus, type MemberError, type Requester } from './connection.ts';
import { asMetadata, listItems } from './member.ts';
import { findCondition, nameOf } from './metadata.ts';

/** What discovery showed. */
export interface Discovered {
  all: readonly KindInfo[];
  /** Every group that it named, whatever its kinds. */
  groups: readonly string[];
}

export interface Hidden {
  kinds: KindInfo[];
  /** Groups that have kinds which cannot be named just now. */
  groups: string[];
  /** Set if the account could check only some groups. */
  whyUnchecked?: MemberError;
}

const apiServices = '/apis/apiregistration.k8s.io/v1/apiservices';

const isEstablished = (crd: JsonObject) => findCondition(crd, 'Established').status === 'True';

const isDiscovered = ({ all }: Discovered, definitionName: string) =>
  all.some(({ plural, group }) => `${plural}.${group}` === definitionName);

/** The kinds of CRDs, and the groups of aggregated API servers, that discovery left out. It needs the right to list both. */
async function hiddenByDefinitions(connection: Requester, discovered: Discovered): Promise<Hidden> {
  const hidden: Hidden = { kinds: [], groups: [] };
  for await (const item of listItems(connection, { path: pathOf(kinds.crd), accept: asMetadata, urgent: true })) {
    const name = nameOf(item);
    if (isDiscovered(discovered, name)) continue;
    const crd = await connection.sendIfPresent({ method: 'GET', path: pathOf(kinds.crd, { name }), urgent: true });
    const kind = crd && isEstablished(crd) ? kindDefinedBy(crd) : undefined;
    if (kind && kind.versions.length > 0) hidden.kinds.push(kind);
  }
  for await (const item of listItems(connection, { path: apiServices, urgent: true })) {
    const group = stringAt(item, 'spec', 'group') ?? '';
    if (valueAt(item, 'spec', 'service') && !discovered.groups.includes(group)) hidden.groups.push(group);
  }
  return hidden;
}

const isStored = (resource: Json) => ['list', 'delete'].every((verb) => listAt(resource, 'verbs').includes(verb));

/** Any account may ask for a group by name. A server that has yet to load its kinds answers that with a 503, not a 404. */
async function hasHiddenKinds(connection: Requester, discovered: Discovered, group: string): Promise<boolean> {
  const read = (path: string) => connection.sendIfPresent({ method: 'GET', path, urgent: true });
  for (const version of listAt(await read(`/apis/${group}`), 'versions')) {
    const resources = listAt(await read(`/apis/${group}/${stringAt(version, 'version')}`), 'resources');
    if (resources.filter(isStored).some((one) => !isDiscovered(discovered, `${stringAt(one, 'name')}.${group}`)))
      return true;
  }
  return false;
}

/** As `hiddenByStore`. An account that is refused those lists checks only the groups that are in question. */
export async function hiddenAmong(
  connection: Requester,
  discovered: Discovered,
  groupsToCheck: readonly string[],
): Promise<Hidden> {
  try {
    return await hiddenByDefinitions(connection, discovered);
  } catch (error) {
    // A proxy that bars these lists must not bar discovery with them.
    if (!(hasStatus(error, 403, 404) || (hasStatus(error, 502) && error.details.foreignStatus))) throw error;
    const groups: string[] = [];
    for (const group of new Set(groupsToCheck))
      if (group !== '' && (await hasHiddenKinds(connection, discovered, group))) groups.push(group);
    return { kinds: [], groups, whyUnchecked: error };
  }
}
