import { compareText, readableName, sleep, type ObjectKey } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { eventKeys } from '../layout.ts';
import { parseGroup, type EventWriter } from './event-writer.ts';
import { groupOfName, groupOfTemplate, nameOfEvent } from './event.ts';
import type { EventChange, EventName, TemplateEvent } from './event.ts';
import { firstVersion } from './writes.ts';

const groupsPerPage = 100;
const pollMs = 250;

export interface EventQuery {
  /** The Events' namespace. All if absent. */
  namespace?: string;
  /** The name of the object that they are about. The Events of objects with a similar name may come too. */
  objectName?: string;
  /** The first Event to read. */
  from?: EventName;
}

/** Reads Events from Redis, and keeps none. */
export class EventReader {
  #poll: Promise<number | undefined> | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly writer: EventWriter,
  ) {}

  /** Writes what this hub has yet to write, so that later reads have it. Returns the resource version. */
  async refresh(): Promise<number> {
    // A Redis that is full refuses the write, and can still be read.
    await this.writer.flush().catch(() => {});
    return this.#version();
  }

  async get(wanted: EventName): Promise<TemplateEvent | undefined> {
    return (await this.#group(groupOfName(wanted))).find((event) => nameOfEvent(event).name === wanted.name);
  }

  /** Oldest first. */
  async of(template: ObjectKey): Promise<TemplateEvent[]> {
    return (await this.#group(groupOfTemplate(template))).filter((event) => event.template === template);
  }

  /** In order of namespace, object name and ID. A page is read only once the one before is used up. */
  async *pages(query: EventQuery = {}): AsyncGenerator<TemplateEvent[]> {
    const { from } = query;
    const first = from && groupOfName(from);
    for await (const groups of this.#groupNames(query, first)) {
      const texts = groups.length > 0 ? await this.redis.hmget(eventKeys.groups, ...groups) : [];
      yield texts.flatMap((text, at) =>
        parseGroup(text)
          .filter((event) => !from || groups[at] !== first || nameOfEvent(event).name >= from.name)
          .sort((a, b) => compareText(a.id, b.id)),
      );
    }
  }

  /** The next batch of changes after a version, and the version that they lead to. undefined if they are not known. */
  async changesSince(version: number): Promise<{ changes: EventChange[]; upTo: number } | undefined> {
    const latest = await this.#version();
    if (version >= latest) return version === latest ? { changes: [], upTo: version } : undefined;
    const [logged] = await this.redis.xrange(eventKeys.log, `(${version}-0`, '+', 'COUNT', 1);
    const [, parent, , text = '[]'] = logged?.[1] ?? [];
    const batch = JSON.parse(text) as EventChange[];
    if (Number(parent) !== version && !batch.some((change) => change.version === version)) return undefined;
    return { changes: batch.filter((change) => change.version > version), upTo: batch.at(-1)?.version ?? version };
  }

  /** The resource version after a short wait, or undefined while Redis is down. All watches share one request. */
  poll(): Promise<number | undefined> {
    return (this.#poll ??= sleep(pollMs)
      .then(() => this.#version())
      .catch(() => undefined)
      .finally(() => (this.#poll = undefined)));
  }

  async #version(): Promise<number> {
    return Number((await this.redis.get(eventKeys.version)) ?? firstVersion);
  }

  async #group(name: string): Promise<TemplateEvent[]> {
    return parseGroup(await this.redis.hget(eventKeys.groups, name));
  }

  async *#groupNames({ namespace, objectName }: EventQuery, first: string | undefined): AsyncGenerator<string[]> {
    const ending = objectName === undefined ? '' : ` ${readableName({ name: objectName }, '')}`;
    if (namespace !== undefined && ending) return yield [namespace + ending];
    // "!" is the character after the space that ends a group's namespace.
    const [start, end] = namespace === undefined ? ['', '+'] : [`${namespace} `, `(${namespace}!`];
    for (let lowest = `[${first && first > start ? first : start}`; ;) {
      const names = await this.redis.zrangebylex(eventKeys.names, lowest, end, 'LIMIT', 0, groupsPerPage);
      yield names.filter((name) => name.endsWith(ending));
      if (names.length < groupsPerPage) return;
      lowest = `(${names.at(-1)}`;
    }
  }
}
