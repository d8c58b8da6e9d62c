import type { ServerResponse } from 'node:http';
import { builtInKinds, isJsonObject, mapAt, numberAt, parseJson, stringAt, stringifyJson } from '@flotilla/core';
import type { Json, JsonObject } from '@flotilla/core';
import { v4 as uuid } from 'uuid';

export type Reply = [status: number, body: string];

export const refusal = (status: number, message: string, name?: string): Reply => [
  status,
  stringifyJson({ kind: 'Status', code: status, message, details: { name } }),
];

/** Made-up managed fields, of about the size that a real server stores. */
function fieldsOf(value: Json | undefined): JsonObject {
  const entries = Array.isArray(value) ? value.entries() : isJsonObject(value) ? Object.entries(value) : [];
  return Object.fromEntries([...entries].map(([key, child]) => [`f:${key}`, fieldsOf(child)]));
}

function healthyStatus(object: JsonObject, observedGeneration: number): JsonObject | undefined {
  const replicas = numberAt(object, 'spec', 'replicas');
  if (replicas === undefined) return undefined;
  return {
    observedGeneration,
    replicas,
    readyReplicas: replicas,
    updatedReplicas: replicas,
    availableReplicas: replicas,
  };
}

/** A simulated member: stores applies, checks resourceVersion and serves watches. Workloads are healthy at once. */
export class SimulatedCluster {
  #version = 1;
  /** As text, by plural and then by path. */
  readonly #objects = new Map<string, Map<string, { version: number; text: string }>>();
  readonly #watchers = new Map<ServerResponse, string>();

  get(plural: string, path: string): Reply {
    const object = this.#objects.get(plural)?.get(path);
    return object ? [200, object.text] : refusal(404, 'not found', path.split('/').at(-1));
  }

  list(plural: string, apiVersion: string): Reply {
    const kind = builtInKinds.find((known) => known.plural === plural)?.kind;
    const items = [...(this.#objects.get(plural)?.values() ?? [])].map(({ text }) => text);
    return [
      200,
      `{"apiVersion":"${apiVersion}","kind":"${kind}List","metadata":{"resourceVersion":"${this.#version}"},"items":[${items.join(',')}]}`,
    ];
  }

  watch(plural: string, query: URLSearchParams, response: ServerResponse): void {
    response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    for (const { version, text } of this.#objects.get(plural)?.values() ?? [])
      if (version > Number(query.get('resourceVersion'))) response.write(`{"type":"MODIFIED","object":${text}}\n`);
    this.#watchers.set(response, plural);
    const timer = setTimeout(
      () => this.#watchers.delete(response) && response.end(),
      1000 * Number(query.get('timeoutSeconds')),
    );
    response.once('close', () => this.#watchers.delete(response) && clearTimeout(timer));
  }

  apply(plural: string, path: string, object: JsonObject): Reply {
    const objects = this.#objects.get(plural) ?? new Map<string, { version: number; text: string }>();
    const stored = objects.get(path);
    if (stored && String(stored.version) !== stringAt(object, 'metadata', 'resourceVersion'))
      return refusal(409, 'the object has been modified');
    const last = stored && mapAt(parseJson(stored.text), 'metadata');
    const [version, generation] = [++this.#version, (numberAt(last, 'generation') ?? 0) + 1];
    const metadata = {
      ...mapAt(object, 'metadata'),
      uid: last?.uid ?? uuid(),
      resourceVersion: String(version),
      generation,
      managedFields: [{ manager: 'flotilla', operation: 'Apply', fieldsType: 'FieldsV1', fieldsV1: fieldsOf(object) }],
    };
    const text = stringifyJson({ ...object, metadata, status: healthyStatus(object, generation) });
    this.#objects.set(plural, objects.set(path, { version, text }));
    for (const [watcher, watched] of this.#watchers)
      if (watched === plural) watcher.write(`{"type":"${stored ? 'MODIFIED' : 'ADDED'}","object":${text}}\n`);
    return [stored ? 200 : 201, text];
  }
}
