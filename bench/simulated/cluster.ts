import { randomUUID } from 'node:crypto';
import type { ServerHttp2Stream } from 'node:http2';
import type { JsonObject } from '@flotilla/core';
import { healthyStatus, statusManager, time, type Content } from './content.ts';
import { Stream } from './http2.ts';
import type { Reply } from './request.ts';

export const refusal = (status: number, message: string, name?: string): Reply => [
  status,
  JSON.stringify({ kind: 'Status', code: status, message, details: { name } }),
];

/** Holds only what differs between members, so that a million objects fit into memory. */
interface Stored {
  content: Content;
  /** The name, labels and annotations, as a piece of JSON. */
  metadata: string;
  /** With the cluster's own prefix, this version at the object's creation is its UID. */
  created: number;
  version: number;
  generation: number;
  /** The generation that the status describes. 0 until the controller has written one. */
  observed: number;
}

/** The objects of one kind, by path, and the watches on them. */
interface Collection {
  objects: Map<string, Stored>;
  watchers: Set<Stream>;
}

/**
 * A simulated member: stores applies, checks their preconditions and serves watches. Right after a Deployment's spec has
 * changed, a write of its own gives it a healthy status. Selectors are ignored, since every object is the hub's.
 */
export class SimulatedCluster {
  #version = 1;
  readonly #uidPrefix = randomUUID().slice(0, -12);
  readonly #collections = new Map<string, Collection>();

  /** @param onChange Called for each object that is created, or gets other content. */
  constructor(private readonly onChange: () => void) {}

  get(kind: string, path: string): Reply {
    const stored = this.#collections.get(kind)?.objects.get(path);
    return stored ? [200, this.#textOf(stored)] : refusal(404, 'not found', path.split('/').at(-1));
  }

  list(kind: string, apiVersion: string): Reply {
    const items = [...(this.#collections.get(kind)?.objects.values() ?? [])].map((stored) => this.#textOf(stored));
    return [200, `{${this.#header(`${kind}List`, apiVersion)},"items":[${items.join(',')}]}`];
  }

  /** Like a real server, this sends a bookmark before it ends the watch. */
  watch(kind: string, apiVersion: string, query: URLSearchParams, outlet: ServerHttp2Stream): void {
    const { objects, watchers } = this.#collection(kind);
    const from = Number(query.get('resourceVersion'));
    const stream = new Stream(outlet, () => watchers.delete(stream) && clearTimeout(timer));
    const end = () => stream.end(event('BOOKMARK', `{${this.#header(kind, apiVersion)}}`));
    const timer = setTimeout(end, 1000 * Number(query.get('timeoutSeconds')));
    watchers.add(stream);
    for (const stored of [...objects.values()].filter(({ version }) => version > from).sort(byVersion))
      stream.write(event(stored.created > from ? 'ADDED' : 'MODIFIED', this.#textOf(stored)));
  }

  apply(kind: string, path: string, content: Content, { uid, resourceVersion, ...own }: JsonObject): Reply {
    const { objects, watchers } = this.#collection(kind);
    const last = objects.get(path);
    // As on a real server, the version is ignored for an object that does not exist.
    const isStale = last && resourceVersion !== undefined && resourceVersion !== String(last.version);
    if (isStale || (uid !== undefined && uid !== (last && this.#uidOf(last))))
      return refusal(409, 'the object has been modified');
    const metadata = JSON.stringify(own).slice(1, -1);
    const hasChanged = last?.content.fields !== content.fields;
    if (last && !hasChanged && last.metadata === metadata) return [200, this.#textOf(last)];

    const version = ++this.#version;
    const { created = version, observed = 0 } = last ?? {};
    const generation = (last?.generation ?? 0) + Number(hasChanged);
    const stored = { content, metadata, created, version, generation, observed };
    objects.set(path, stored);
    const text = this.#textOf(stored);
    let events = event(last ? 'MODIFIED' : 'ADDED', text);
    if (content.replicas !== undefined && hasChanged) {
      stored.observed = generation;
      stored.version = ++this.#version;
      events += event('MODIFIED', this.#textOf(stored));
    }
    for (const watcher of watchers) watcher.write(events);
    if (hasChanged) this.onChange();
    return [last ? 200 : 201, text];
  }

  #collection(kind: string): Collection {
    const collection = this.#collections.get(kind) ?? { objects: new Map(), watchers: new Set() };
    this.#collections.set(kind, collection);
    return collection;
  }

  #header(kind: string, apiVersion: string): string {
    return `"apiVersion":"${apiVersion}","kind":"${kind}","metadata":{"resourceVersion":"${this.#version}"}`;
  }

  #uidOf({ created }: Stored): string {
    return this.#uidPrefix + String(created).padStart(12, '0');
  }

  #textOf(stored: Stored): string {
    const { content, metadata, version, generation, observed } = stored;
    const status = observed ? healthyStatus(content.replicas ?? 0, observed) : content.firstStatus;
    return (
      `{${content.fields},"metadata":{${metadata},"uid":"${this.#uidOf(stored)}","resourceVersion":"${version}",` +
      `${content.hasGeneration ? `"generation":${generation},` : ''}"creationTimestamp":"${time}",` +
      `"managedFields":[${content.manager}${observed ? `,${statusManager}` : ''}]}${status ? `,"status":${status}` : ''}}`
    );
  }
}

const byVersion = (a: Stored, b: Stored) => a.version - b.version;
const event = (type: string, object: string) => `{"type":"${type}","object":${object}}\n`;
