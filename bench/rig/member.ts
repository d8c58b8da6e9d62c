import { pathOf, stringifyJson, type JsonObject, type KindInfo, type Resource } from '@flotilla/core';
import type { LocalCluster } from '@flotilla/sandbox';
import { Pool, type Dispatcher } from 'undici';
import { kindOf } from '../workload.ts';
import { Watch } from './watch.ts';

export interface RequestCounts {
  writes: number;
  reads: number;
  /** The CPU time that the API server has used so far. */
  cpuSeconds: number;
}

export type MemberAccess = Pick<LocalCluster, 'name' | 'server' | 'certificateAuthority' | 'token'>;

/** A member's API server, reached without the hub. */
export class Member<Access extends MemberAccess = LocalCluster> {
  readonly #pool: Pool;

  constructor(readonly cluster: Access) {
    this.#pool = new Pool(cluster.server, { connect: { ca: cluster.certificateAuthority } });
  }

  async apply(object: Resource): Promise<void> {
    const path = `${pathOf(kindOf(object), object.metadata)}?fieldManager=direct&fieldValidation=Strict&force=true`;
    await (await this.#send({ method: 'PATCH', path, body: stringifyJson(object) })).dump();
  }

  /** What the server would store for this apply. */
  async dryRun(pathWithQuery: string, body: string): Promise<string> {
    return (await this.#send({ method: 'PATCH', path: `${pathWithQuery}&dryRun=All`, body })).text();
  }

  async mergePatch(
    kind: KindInfo,
    named: { namespace: string; name: string },
    patch: JsonObject,
    subresource = '',
  ): Promise<void> {
    const request = { method: 'PATCH', path: pathOf(kind, named) + subresource, body: stringifyJson(patch) };
    await (await this.#send(request, { 'content-type': 'application/merge-patch+json' })).dump();
  }

  async read(path: string, accept: string): Promise<string> {
    return (await this.#send({ method: 'GET', path }, { accept, 'content-type': 'application/json' })).text();
  }

  /** Resolves once the watch is open. */
  async watch(kind: KindInfo, namespace: string): Promise<Watch> {
    const path = `${pathOf(kind, { namespace })}?watch=true&resourceVersion=0&timeoutSeconds=280`;
    return new Watch(await this.#send({ method: 'GET', path }));
  }

  /** The server's own count of the requests for these kinds so far, whatever their result. Watches and statuses are left out. */
  async requestCounts(kinds: KindInfo[]): Promise<RequestCounts> {
    const metrics = await this.read('/metrics', 'text/plain');
    const counts = { writes: 0, reads: 0, cpuSeconds: Number(/^process_cpu_seconds_total (\S+)/m.exec(metrics)?.[1]) };
    for (const [, labels = '', count] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
      if (!kinds.some(({ plural }) => labels.includes(`,resource="${plural}"`))) continue;
      if (labels.includes(',subresource="status"')) continue;
      if (/verb="(POST|PUT|PATCH|APPLY|DELETE)"/.test(labels)) counts.writes += Number(count);
      if (/verb="(GET|LIST)"/.test(labels)) counts.reads += Number(count);
    }
    return counts;
  }

  async #send(request: Dispatcher.RequestOptions, given = {}): Promise<Dispatcher.ResponseData['body']> {
    const headers = {
      authorization: `Bearer ${this.cluster.token}`,
      'content-type': 'application/apply-patch+yaml',
      ...given,
    };
    const { statusCode, body } = await this.#pool.request({ ...request, headers });
    if (statusCode < 300) return body;
    throw new Error(`${request.method} ${request.path} on ${this.cluster.name}: ${statusCode} ${await body.text()}`);
  }
}
