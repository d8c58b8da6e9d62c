import type { JsonObject } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { ServingMember } from './serving-members.ts';

/** The OpenAPI types of one API version, as some members serve them. */
export interface Published {
  hash: string;
  types: JsonObject;
}

interface SchemaRequest {
  published?: Published;
  answeredAt?: number;
  unansweredAt?: number;
  pending?: Promise<void>;
}

const answerWithinMs = 2000;
/** How long to wait before asking a member again that gave no answer, so that it does not slow down every write. */
const retryAfterMs = 30_000;
const keptMs = 600_000;

/** By API version, and then by membership and release. An API version that nobody has asked about for a while is dropped. */
const requests = new Map<string, { byMember: Map<string, SchemaRequest>; expiry: NodeJS.Timeout }>();

const keyOf = ({ row, release }: ServingMember) => `${row.id}@${release.join('.')}`;

function requestsAbout(apiVersion: string): Map<string, SchemaRequest> {
  const entry = requests.get(apiVersion) ?? {
    byMember: new Map<string, SchemaRequest>(),
    expiry: setTimeout(() => requests.delete(apiVersion), keptMs).unref(),
  };
  requests.set(apiVersion, entry);
  entry.expiry.refresh();
  return entry.byMember;
}

/** The schemas that these members have sent so far. Members that agree share one entry. */
export function publishedBy(members: readonly ServingMember[], apiVersion: string): Published[] {
  const byMember = requests.get(apiVersion)?.byMember;
  return [...new Set(members.flatMap((member) => byMember?.get(keyOf(member))?.published ?? []))];
}

async function send(store: HubStore, member: ServingMember, apiVersion: string, request: SchemaRequest): Promise<void> {
  const known = () => [...requestsAbout(apiVersion).values()].flatMap(({ published }) => published ?? []);
  const knownHashes = [...new Set(known().map(({ hash }) => hash))];
  const answer = await store
    .member(member.row)
    .ask<'types'>({ type: 'types', apiVersion, knownHashes }, answerWithinMs);
  if (!answer) return void (request.unansweredAt = Date.now());
  const { hash, types } = answer;
  request.published = known().find((other) => other.hash === hash) ?? (types && hash ? { hash, types } : undefined);
  if (request.published) request.answeredAt = Date.now();
}

/** Asks a member's agent, unless it has answered within `maxAgeMs`. If it does not answer, its last answer stays. */
export async function fetchSchemas(
  store: HubStore,
  member: ServingMember,
  apiVersion: string,
  maxAgeMs: number,
): Promise<void> {
  const byMember = requestsAbout(apiVersion);
  const request = byMember.get(keyOf(member)) ?? {};
  byMember.set(keyOf(member), request);
  const isWithin = (ms: number, time = -Infinity) => Date.now() - time < ms;
  if (!member.isReady || isWithin(maxAgeMs, request.answeredAt) || isWithin(retryAfterMs, request.unansweredAt)) return;
  await (request.pending ??= send(store, member, apiVersion, request).finally(() => delete request.pending));
}

/** Asks members in turn until there is an answer, but not so many that a write would wait long. */
export async function fetchFromAny(
  store: HubStore,
  members: readonly ServingMember[],
  apiVersion: string,
  maxAgeMs: number,
): Promise<void> {
  for (const member of members.filter(({ isReady }) => isReady).slice(0, 2)) {
    await fetchSchemas(store, member, apiVersion, maxAgeMs);
    if (publishedBy([member], apiVersion).length > 0) return;
  }
}
