import {
  assessHealth,
  presumedHealthy,
  hasContent,
  listAt,
  mapAt,
  omit,
  pathOf,
  progressing,
  stringAt,
  valueAt,
} from '@flotilla/core';
import type { Json, JsonObject, KindInfo, Schema } from '@flotilla/core';
import type { StatusHistory } from '@flotilla/store';
import { unlessForbidden } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { graceMs, type TimedHealth } from './stale-status.ts';

/** An object this old has had its grace period, even if no agent saw it. The margin allows for clock skew. */
const longAgoMs = 600_000;
const sampleTtlMs = 5000;
const sampleSize = '100';

const unreported = 'Its controller has reported nothing yet';

/** Whether a custom resource has no useful status yet, although its kind is expected to report one. */
export function awaitsStatus(live: JsonObject, schema: Schema): boolean {
  if (schema.isTyped) return false;
  const hasConditions = schema.field('status').hasField('conditions') || valueAt(live, 'status', 'conditions');
  if (hasConditions) return listAt(live, 'status', 'conditions').length === 0;
  return schema.hasStatus && !hasContent(live.status);
}

/** Distinguishes a slow operator from one that never writes a status. */
export class MissingStatus {
  readonly #samples = new Map<string, { isReported: Promise<boolean>; until: number }>();

  constructor(private readonly member: Member) {}

  /** Presumes the object healthy after the grace period, unless other objects of its kind have a status. */
  async judge(kind: KindInfo, live: JsonObject, history: StatusHistory, now: number): Promise<TimedHealth> {
    const isOld = now - Date.parse(stringAt(live, 'metadata', 'creationTimestamp') ?? '') > longAgoMs;
    const leftMs = isOld ? 0 : history.firstSeenAt + graceMs - now;
    if (leftMs > 0) return { health: progressing(unreported), requeueAfterMs: leftMs };
    const hasBeenSeen = hasContent(omit(mapAt(live, 'status'), ['conditions']));
    if (history.needsNoStatus || hasBeenSeen || !(await this.#isReported(kind, live, now)))
      return { health: presumedHealthy };
    return { health: progressing(`${unreported}, though it has for other objects of this kind`) };
  }

  #isReported(kind: KindInfo, live: JsonObject, now: number): Promise<boolean> {
    const path = pathOf(kind, { namespace: this.member.namespaces && stringAt(live, 'metadata', 'namespace') });
    const known = this.#samples.get(path);
    if (known && known.until > now) return known.isReported;
    const reportsHealth = (other: Json) => assessHealth(kind, { status: mapAt(other, 'status') }) !== presumedHealthy;
    const isReported = this.member.connection
      .send({ method: 'GET', path, query: { limit: sampleSize } })
      .catch(unlessForbidden)
      .then((page) => listAt(page, 'items').some(reportsHealth));
    this.#samples.set(path, { isReported, until: now + sampleTtlMs });
    return isReported;
  }
}
