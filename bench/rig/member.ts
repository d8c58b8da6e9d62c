import { createInterface } from 'node:readline';
import { parseJson, pathOf, stringAt, stringifyJson, type KindInfo, type Resource } from '@flotilla/core';
import type { LocalCluster } from '@flotilla/sandbox';
import { Pool, type Dispatcher } from 'undici';
import { kindOf } from '../workload.ts';

export interface RequestCounts {
  writes: number;
  reads: number;
}

/** A member's API server, reached without the hub. */
export class Member {
  readonly #pool: Pool;

  constructor(private readonly cluster: LocalCluster) {
    this.#pool = new Pool(cluster.server, { connect: { ca: cluster.certificateAuthority } });
  }

  async apply(object: Resource): Promise<void> {
    const path = `${pathOf(kindOf(object), object.metadata)}?fieldManager=direct&fieldValidation=Strict&force=true`;
    await (await this.#send({ method: 'PATCH', path, body: stringifyJson(object) })).dump();
  }

  /** Resolves once the watch is open. `arrived` then resolves when it has seen this many different objects. */
  async watch(kind: KindInfo, namespace: string, count: number): Promise<{ arrived: Promise<void> }> {
    const path = `${pathOf(kind, { namespace })}?watch=true&resourceVersion=0&timeoutSeconds=300`;
    const body = await this.#send({ method: 'GET', path });
    const lines = createInterface({ input: body }).on('error', () => {});
    const follow = async () => {
      const names = new Set<string | undefined>();
      for await (const line of lines) {
        const event = parseJson(line);
        if (stringAt(event, 'type') === 'ADDED') names.add(stringAt(event, 'object', 'metadata', 'name'));
        if (names.size === count) return void body.on('error', () => {}).destroy();
      }
      throw new Error(`${this.cluster.name} saw only ${names.size} of ${count} ${kind.plural} in ${namespace}`);
    };
    return { arrived: follow() };
  }

  /** The server's own count of the requests for these kinds so far, whatever their result. Watches are left out. */
  async requestCounts(kinds: KindInfo[]): Promise<RequestCounts> {
    const metrics = await (await this.#send({ method: 'GET', path: '/metrics' })).text();
    const counts = { writes: 0, reads: 0 };
    for (const [, labels = '', count] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
      if (!kinds.some(({ plural }) => labels.includes(`,resource="${plural}"`))) continue;
      if (/verb="(POST|PUT|PATCH|APPLY|DELETE)"/.test(labels)) counts.writes += Number(count);
      if (/verb="(GET|LIST)"/.test(labels)) counts.reads += Number(count);
    }
    return counts;
  }

  async #send(request: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData['body']> {
    const headers = { authorization: `Bearer ${this.cluster.token}`, 'content-type': 'application/apply-patch+yaml' };
    const { statusCode, body } = await this.#pool.request({ ...request, headers });
    if (statusCode < 300) return body;
    throw new Error(`${request.method} ${request.path} on ${this.cluster.name}: ${statusCode} ${await body.text()}`);
  }
}
