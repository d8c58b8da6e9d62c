import type { JsonObject } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { Source } from './members.ts';

/** The OpenAPI types of one API version, as some members serve them. */
export interface Published {
  hash: string;
  types: JsonObject;
}

interface Inquiry {
  published?: Published;
  answeredAt?: number;
  unansweredAt?: number;
  pending?: Promise<void>;
}

const answerWithinMs = 2000;
/** How long a member that gave no answer is left alone, so that it does not slow down every write. */
const patienceMs = 30_000;
const keptMs = 600_000;

/** By API version, and then by membership and release. An API version that nobody has asked about for a while is dropped. */
const inquiries = new Map<string, { byMember: Map<string, Inquiry>; expiry: NodeJS.Timeout }>();

const keyOf = ({ member, release }: Source) => `${member.id}@${release.join('.')}`;

function inquiriesAbout(apiVersion: string): Map<string, Inquiry> {
  const entry = inquiries.get(apiVersion) ?? {
    byMember: new Map<string, Inquiry>(),
    expiry: setTimeout(() => inquiries.delete(apiVersion), keptMs).unref(),
  };
  inquiries.set(apiVersion, entry);
  entry.expiry.refresh();
  return entry.byMember;
}

/** What these members have said so far. Those that agree share one entry. */
export function publishedBy(sources: readonly Source[], apiVersion: string): Published[] {
  const byMember = inquiries.get(apiVersion)?.byMember;
  return [...new Set(sources.flatMap((source) => byMember?.get(keyOf(source))?.published ?? []))];
}

async function inquire(store: HubStore, source: Source, apiVersion: string, inquiry: Inquiry): Promise<void> {
  const known = () => [...inquiriesAbout(apiVersion).values()].flatMap(({ published }) => published ?? []);
  const knownHashes = [...new Set(known().map(({ hash }) => hash))];
  const answer = await store
    .member(source.member)
    .ask<'types'>({ type: 'types', apiVersion, knownHashes }, answerWithinMs);
  if (!answer) return void (inquiry.unansweredAt = Date.now());
  const { hash, types } = answer;
  inquiry.published = known().find((other) => other.hash === hash) ?? (types && hash ? { hash, types } : undefined);
  if (inquiry.published) inquiry.answeredAt = Date.now();
}

/** Asks a member's agent, unless it has answered within `maxAgeMs`. No answer leaves the last one in place. */
export async function ask(store: HubStore, source: Source, apiVersion: string, maxAgeMs: number): Promise<void> {
  const byMember = inquiriesAbout(apiVersion);
  const inquiry = byMember.get(keyOf(source)) ?? {};
  byMember.set(keyOf(source), inquiry);
  const isWithin = (ms: number, time = -Infinity) => Date.now() - time < ms;
  if (!source.isReady || isWithin(maxAgeMs, inquiry.answeredAt) || isWithin(patienceMs, inquiry.unansweredAt)) return;
  await (inquiry.pending ??= inquire(store, source, apiVersion, inquiry).finally(() => delete inquiry.pending));
}

/** Asks members in turn until there is an answer, but not so many that a write would wait long. */
export async function askAny(
  store: HubStore,
  sources: readonly Source[],
  apiVersion: string,
  maxAgeMs: number,
): Promise<void> {
  for (const source of sources.filter(({ isReady }) => isReady).slice(0, 2)) {
    await ask(store, source, apiVersion, maxAgeMs);
    if (publishedBy([source], apiVersion).length > 0) return;
  }
}
