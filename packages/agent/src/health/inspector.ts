import {
  presumedHealthy,
  generationOf,
  hasContent,
  isKind,
  kinds,
  mapAt,
  refOfKey,
  staleness,
  stringAt,
  notYetObserved,
} from '@flotilla/core';
import type { Health, JsonObject, KindInfo, NamedHealthRule, ObjectKey, Schema } from '@flotilla/core';
import type { StatusHistory, ReleasedWork } from '@flotilla/store';
import { celText, celVerdict } from '../expressions/expressions.ts';
import type { Member } from '../member/member.ts';
import { blame, podSelectorOf } from './unready-pods.ts';
import { judgePendingClaim } from './volume-claims.ts';
import { discountImposedRest } from './paused-on-member.ts';
import { judge, type Verdict } from './judge.ts';
import { remember } from './status-history.ts';
import { discountOldStatus, type TimedHealth } from './stale-status.ts';
import type { PodWatches } from './pod-watches.ts';
import { shippedRules } from './shipped-rules.ts';
import { awaitsStatus, Silence } from './missing-status.ts';

const cel = { verdict: celVerdict, text: celText };

/** So that a long message of the controller's leaves room for the pod. */
const longestLead = 200;

export interface Subject {
  key: ObjectKey;
  work: ReleasedWork;
  kind: KindInfo;
  schema: Schema;
  live: JsonObject;
  /** The object as it was before the write that left it as `live`. */
  before?: JsonObject | null;
  healthRules: readonly NamedHealthRule[];
  memory: StatusHistory | undefined;
}

export interface Inspection extends Verdict, TimedHealth {
  memory?: StatusHistory;
}

/** Gives the health of one member's objects: the verdict of the rules, seen in the light of time, pods and storage. */
export class Inspector {
  readonly #silence: Silence;

  constructor(
    private readonly member: Member,
    private readonly pods: PodWatches,
  ) {
    this.#silence = new Silence(member);
  }

  async inspect(subject: Subject): Promise<Inspection> {
    const { kind, schema, live } = subject;
    const now = Date.now();
    const { health, source } = await this.#judge(subject, live);
    if (isKind(kind, kinds.volumeClaim) && source === 'BuiltIn' && health.status === 'Progressing')
      return { source, ...(await judgePendingClaim(this.member.connection, live, health, now)) };
    if (generationOf(live) === 0) return { health, source };

    const memory = await this.#remember(subject, health, now);
    if (source === 'Conventions' && health === presumedHealthy && awaitsStatus(live, schema)) {
      const silent = await this.#silence.judge(kind, live, memory, now);
      const needsNoStatus = silent.health === presumedHealthy || undefined;
      const timed = needsNoStatus ? discountOldStatus(kind, live, presumedHealthy, memory, now) : silent;
      return { source, ...timed, memory: { ...memory, needsNoStatus } };
    }
    const timed = discountOldStatus(kind, live, health, memory, now);
    const pod = await this.#podToBlame(subject, timed.health, memory.pod);
    const reason = pod && `${timed.health.reason.slice(0, longestLead).replace(/\.$/, '')}; ${pod.text}`;
    return {
      ...timed,
      health: reason ? { ...timed.health, reason } : timed.health,
      source,
      // A Job's verdict outlasts its pods.
      memory: { ...memory, pod: pod?.isFault ? pod.text : isKind(kind, kinds.job) ? memory.pod : undefined },
    };
  }

  /** For a key whose object is gone, or is no longer looked at. */
  forget(key: ObjectKey): void {
    this.pods.forget(key, refOfKey(key).namespace);
  }

  async #judge({ kind, work, healthRules }: Subject, live: JsonObject): Promise<Verdict> {
    const verdict = await judge(kind, live, { policy: work.options, ofHub: healthRules, shipped: shippedRules }, cel);
    return discountImposedRest(kind, live, work.manifest, verdict);
  }

  async #remember(subject: Subject, health: Health, now: number): Promise<StatusHistory> {
    const { live, before } = subject;
    const atFaceValue = async (object: JsonObject) => {
      const timeless = { ...object, metadata: { ...mapAt(object, 'metadata'), generation: 0 } };
      return (await this.#judge(subject, timeless)).health;
    };
    const wasChanged = before && generationOf(before) < generationOf(live);
    const last = wasChanged ? remember(subject.memory, before, await atFaceValue(before), now) : subject.memory;
    return remember(last, live, health === notYetObserved ? await atFaceValue(live) : health, now);
  }

  /** @param last What was last said of a faulty pod. */
  async #podToBlame({ key, kind, live }: Subject, health: Health, last: string | undefined) {
    const namespace = stringAt(live, 'metadata', 'namespace') ?? '';
    const isUnwell = health.status !== 'Healthy' && hasContent(live.status) && !staleness(kind, live);
    const selector = isUnwell ? podSelectorOf(kind, live) : undefined;
    if (!selector) {
      this.forget(key);
      return undefined;
    }

    let pod = blame(kind, live, selector, await this.pods.follow(key, namespace, selector));
    // A rollout quotes the first final verdict that it sees.
    if (health.final && !pod?.isFault) {
      const isJob = isKind(kind, kinds.job);
      if (last && isJob) return { text: last, isFault: true };
      const present = await this.pods.read(namespace).catch(() => []);
      pod = blame(kind, live, selector, [...present, ...(isJob ? this.pods.lastFault(key, namespace) : [])]);
    }
    // Between two tries at a pull, an older kubelet leaves out the cause.
    return pod && last?.startsWith(`${pod.text}: `) ? { ...pod, text: last } : pod;
  }
}
