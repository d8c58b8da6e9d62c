import { fromStatus, pathOf, stringifyJson } from '@flotilla/core';
import type {
  ApplyOptions,
  ApplyResult,
  DeleteRequest,
  DeleteResult,
  FleetStatus,
  HubIdentity,
  ImportRequest,
  JoinCheck,
  JoinRequest,
  JsonObject,
  KindInfo,
  Resource,
  RetryRequest,
  RetryResult,
  Scale,
  ScaleRequest,
  StatusRequest,
  UnjoinRequest,
  UnjoinResult,
} from '@flotilla/core';
import { Transport, type Call, type ClientOptions } from './transport.ts';

export interface Selection {
  /** All namespaces if absent. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Named {
  /** `default` if absent. */
  namespace?: string;
  name: string;
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: Resource;
}

interface DryRun {
  /** Check everything, and store nothing. */
  dryRun?: boolean;
}

const pageSize = 500;

function pathTo(kind: KindInfo, { namespace, name }: Partial<Named>): string {
  return pathOf(kind, { namespace: namespace || 'default', name });
}

/** The hub's API. A method that fails throws a Fault. */
export class HubClient {
  readonly #transport: Transport;

  constructor(options: ClientOptions) {
    this.#transport = new Transport(options);
  }

  async kinds(): Promise<KindInfo[]> {
    return (await this.#transport.json<{ kinds: KindInfo[] }>({ method: 'GET', path: '/flotilla/v1/kinds' })).kinds;
  }

  get(kind: KindInfo, named: Named): Promise<Resource> {
    return this.#transport.json({ method: 'GET', path: pathTo(kind, named) });
  }

  /** Every page. A watch can go on from `resourceVersion`. */
  async list(
    kind: KindInfo,
    { namespace, ...selectors }: Selection = {},
  ): Promise<{ items: Resource[]; resourceVersion: string }> {
    const items: Resource[] = [];
    for (let next: string | undefined; ;) {
      const page = await this.#transport.json<{
        items: Resource[];
        metadata: { resourceVersion: string; continue?: string };
      }>({
        method: 'GET',
        path: pathOf(kind, { namespace }),
        query: { ...selectors, limit: pageSize, continue: next },
      });
      items.push(...page.items);
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  /** Without a `resourceVersion` it starts with what exists. A Fault of code `Expired` means: list again. */
  async *watch(
    kind: KindInfo,
    options: Selection & { resourceVersion?: string; signal?: AbortSignal } = {},
  ): AsyncGenerator<WatchEvent> {
    const { namespace, signal, ...query } = options;
    const call = { method: 'GET', path: pathOf(kind, { namespace }), query: { ...query, watch: true }, signal };
    for await (const event of this.#transport.lines<WatchEvent | { type: 'ERROR'; object: JsonObject }>(call)) {
      if (event.type === 'ERROR') throw fromStatus(event.object);
      yield event;
    }
  }

  create(kind: KindInfo, object: Resource): Promise<Resource> {
    return this.#send('POST', pathTo(kind, { namespace: object.metadata.namespace }), object);
  }

  replace(kind: KindInfo, object: Resource): Promise<Resource> {
    return this.#send('PUT', pathTo(kind, object.metadata), object);
  }

  mergePatch(kind: KindInfo, named: Named, patch: JsonObject): Promise<Resource> {
    return this.#send('PATCH', pathTo(kind, named), patch, { contentType: 'application/merge-patch+json' });
  }

  /** Stores all of the objects or none. The Fault for a refusal lists each problem with its object's index. */
  apply(objects: readonly JsonObject[], { dryRun, ...options }: ApplyOptions & DryRun = {}): Promise<ApplyResult> {
    return this.#transport.json({
      method: 'POST',
      path: '/flotilla/v1/apply',
      query: { ...options, dryRun: dryRun ? 'All' : undefined },
      body: objects.map((object) => stringifyJson(object)).join('\n'),
      contentType: 'application/x-ndjson',
    });
  }

  delete({ dryRun, ...request }: DeleteRequest & DryRun): Promise<DeleteResult> {
    return this.#send('POST', '/flotilla/v1/delete', request, { query: { dryRun: dryRun ? 'All' : undefined } });
  }

  status({ signal, ...request }: StatusRequest & { signal?: AbortSignal } = {}): Promise<FleetStatus> {
    return this.#send('POST', '/flotilla/v1/status', request, { signal });
  }

  /** Has the Works that are not getting through tried again now. */
  retry(request: RetryRequest = {}): Promise<RetryResult> {
    return this.#send('POST', '/flotilla/v1/retry', request);
  }

  /** Makes an application of what runs in a member's namespace. */
  import(cluster: string, { dryRun, ...request }: ImportRequest & DryRun): Promise<ApplyResult> {
    const query = { dryRun: dryRun ? 'All' : undefined };
    return this.#send('POST', `/flotilla/v1/clusters/${encodeURIComponent(cluster)}/import`, request, { query });
  }

  /** Throws if the hub would refuse this join. */
  checkJoin(check: JoinCheck): Promise<HubIdentity> {
    return this.#send('POST', '/flotilla/v1/join-check', check);
  }

  async join(request: JoinRequest): Promise<void> {
    await this.#send('POST', '/flotilla/v1/join', request);
  }

  scale(cluster: string, request: ScaleRequest): Promise<Scale> {
    return this.#send('POST', `/flotilla/v1/clusters/${encodeURIComponent(cluster)}/scale`, request);
  }

  unjoin(cluster: string, request: UnjoinRequest = {}): Promise<UnjoinResult> {
    return this.#send('POST', `/flotilla/v1/clusters/${encodeURIComponent(cluster)}/unjoin`, request);
  }

  #send<T>(
    method: string,
    path: string,
    body: object,
    rest: Pick<Call, 'query' | 'contentType' | 'signal'> = {},
  ): Promise<T> {
    return this.#transport.json({ method, path, body: stringifyJson(body), ...rest });
  }
}
