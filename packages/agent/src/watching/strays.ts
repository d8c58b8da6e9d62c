import {
  compareText,
  grouped,
  isEvent,
  keyOf,
  kindKey,
  Loop,
  memberLabels,
  pathOf,
  protectionOf,
  refOfKey,
  sameRecord,
} from '@flotilla/core';
import type { JsonObject, KindInfo, ObjectKey, PollSchedule } from '@flotilla/core';
import type { AgentSide, Heartbeat } from '@flotilla/store';
import { commitOn } from '../member/commit-label.ts';
import { isMissingRight, MemberError } from '../member/connection.ts';
import { asMetadata, listItems, type Member } from '../member/member.ts';
import { isTerminating, labelOf, refTo } from '../member/metadata.ts';
import { ownerOf } from '../member/ownership.ts';
import { SweepSlots } from './sweep-slots.ts';
import type { Watches } from './watches.ts';

const mostNamed = 50;

const recheckMs = 30_000;

/** A sweep lists every kind, which is costly for the member, so a new agent does its more urgent work first. */
const sweepMs = { first: 20_000, usual: 30 * 60_000 };

/** A start or an outage of the agent makes all its clusters due at once. One member's outage does not wait behind a start. */
const sweeps = { first: new SweepSlots(), afterOutage: new SweepSlots() };

/**
 * Whether a Work of this hub wrote the object, and removing that Work would delete it. False for copied labels (as on
 * Endpoints), for a namespace that the agent created, and for a protected object.
 */
export function needsWork(object: JsonObject, key: ObjectKey, hubName: string): boolean {
  const isWritten = ownerOf(object, refOfKey(key)) === hubName && labelOf(object, memberLabels.workId) !== undefined;
  return isWritten && !isTerminating(object) && !protectionOf(object);
}

const kindOf = (key: ObjectKey) => kindKey(refOfKey(key));

/**
 * Finds one member's strays: objects that this hub wrote and that have no Work, such as pruned ones that came back with
 * a restored etcd. It never writes. A watch only suggests a stray, and a list of its kind confirms it.
 */
export class Strays {
  /** By the key of their kind. */
  readonly #found = new Map<string, ObjectKey[]>();
  /** Each kind stays here until it has been listed successfully. */
  readonly #toList = new Set<string>();
  readonly #loop: Loop;
  #sweepAt: number | undefined;
  #awaitsSweepAfterOutage = false;

  constructor(
    private readonly cluster: { member: Member; side: Pick<AgentSide, 'allKeys' | 'load'> },
    private readonly watches: Pick<Watches, 'unfollowed' | 'watchesAllOf'>,
    private readonly pace: PollSchedule,
    onError: (error: unknown) => void,
  ) {
    this.#loop = new Loop(() => this.#scan().catch(onError), { everyMs: () => pace.periodFor(recheckMs), onError });
  }

  get summary(): Heartbeat['strays'] {
    const keys = [...this.#found.values()].flat().sort(compareText);
    return keys.length > 0 ? { objects: keys.slice(0, mostNamed).map(refOfKey), count: keys.length } : undefined;
  }

  /** A member that is back from an outage may have been restored, so this schedules a sweep of every kind. */
  memberIsReady(): void {
    if (this.#awaitsSweepAfterOutage) return;
    const isFirst = this.#sweepAt === undefined;
    const afterMs = isFirst
      ? sweepMs.first * (0.5 + Math.random() / 2) + sweeps.first.book()
      : sweeps.afterOutage.book();
    this.#awaitsSweepAfterOutage = !isFirst;
    this.#sweepAt = performance.now() + afterMs;
    this.#loop.wake(afterMs);
  }

  /** Call when a watch has seen an object that no Work follows. */
  wake(): void {
    this.#loop.wake(this.pace.periodFor(1000));
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  async #scan(): Promise<void> {
    const { member, side } = this.cluster;
    const isSweep = performance.now() >= (this.#sweepAt ?? Infinity);
    if (isSweep) {
      this.#sweepAt = performance.now() + this.pace.periodFor(sweepMs.usual);
      this.#awaitsSweepAfterOutage = false;
    }
    const unfollowed = this.watches.unfollowed();
    if (!isSweep && unfollowed.size + this.#found.size + this.#toList.size === 0) return;

    // Works are checked before and after the lists, so that an object whose Work comes or goes meanwhile is no stray.
    const hadWork = new Set(await side.allKeys());
    const isStray = async (key: ObjectKey, get: () => JsonObject | undefined) => {
      const object = hadWork.has(key) ? undefined : get();
      if (!object || !needsWork(object, key, member.hubName)) return false;
      // The commit label may reveal that the store has lost the commits that held the object's Work.
      const { work, record } = await side.load(key, commitOn(object));
      return !work && record.finished?.outcome.state !== 'Left';
    };
    const suspected: ObjectKey[] = [];
    for (const [key, get] of unfollowed) if (await isStray(key, get)) suspected.push(key);
    const suspectedByKind = grouped(suspected, kindOf);

    const served = await member.discovery.known();
    for (const key of this.#found.keys())
      if (!served.all.some((kind) => kindKey(kind) === key)) this.#found.delete(key);
    for (const kind of served.all.filter((one) => !isEvent(one))) {
      const key = kindKey(kind);
      const [known = [], seen = []] = [this.#found.get(key), suspectedByKind.get(key)];
      const needsList = this.watches.watchesAllOf(kind)
        ? !sameRecord(known.toSorted(compareText), seen.toSorted(compareText))
        : isSweep || known.length + seen.length > 0;
      if (needsList) this.#toList.add(key);
    }
    for (const kind of served.all) if (this.#toList.has(kindKey(kind))) await this.#list(kind, isStray);
  }

  async #list(kind: KindInfo, isStray: (key: ObjectKey, get: () => JsonObject) => Promise<boolean>): Promise<void> {
    const { connection, hubName, namespaces } = this.cluster.member;
    const query = { labelSelector: `${memberLabels.hub}=${hubName},${memberLabels.workId}` };
    const strays: ObjectKey[] = [];
    try {
      for (const within of namespaces?.filter(() => kind.namespaced) ?? [undefined]) {
        const list = { path: pathOf(kind, { namespace: within }), query, accept: asMetadata };
        for await (const object of listItems(connection, list)) {
          const key = keyOf(refTo(kind, object));
          if (await isStray(key, () => object)) strays.push(key);
        }
      }
    } catch (error) {
      if (!(error instanceof MemberError) || error.status === 0) throw error;
      // The hub cannot have written a kind that it may not list.
      if (!isMissingRight(error)) return;
    }
    this.#toList.delete(kindKey(kind));
    if (strays.length > 0) this.#found.set(kindKey(kind), strays);
    else this.#found.delete(kindKey(kind));
  }
}
