import { kinds, pathOf, type JsonObject } from '@flotilla/core';
import { MemberError, Requester, type Request } from '../member/connection.ts';
import { nameOf, namespaceOf, uidOf } from '../member/metadata.ts';

/** A write that passed as a dry run. */
export interface DryRunWrite {
  /** Absent if there was no object. */
  before: JsonObject | undefined;
  /** Absent for a delete. */
  after: JsonObject | undefined;
}

/**
 * Sends every write as a dry run. The member persists none of them, so this class remembers them, and answers later
 * requests as if they had been applied.
 */
export class DryRunConnection extends Requester {
  override readonly isDryRun = true;
  /** By the object's path. */
  readonly writes = new Map<string, DryRunWrite[]>();
  readonly #read = new Map<string, JsonObject>();

  constructor(
    private readonly real: Requester,
    private readonly timeoutMs: number,
    /** The UIDs of objects that count as deleted from the start. */
    private readonly deletedUids: ReadonlySet<string>,
  ) {
    super();
  }

  get seen(): JsonObject[] {
    return [...this.#read.values()];
  }

  createdNamespace(name: string): boolean {
    return this.writes.get(pathOf(kinds.namespace, { name }))?.some(({ before }) => !before) ?? false;
  }

  send(request: Request): Promise<JsonObject> {
    const timed = { ...request, timeoutMs: this.timeoutMs };
    // The executor's own dry runs are only checks, and are not recorded as writes.
    if (request.query?.dryRun) return this.real.send(timed);
    return request.method === 'GET' ? this.#get(timed) : this.#write(timed);
  }

  #isDeleted(path: string): boolean {
    return this.writes.get(path)?.some(({ after }) => !after) ?? false;
  }

  async #get(request: Request): Promise<JsonObject> {
    const { path } = request;
    if (this.#isDeleted(path)) throw new MemberError('It is deleted', 404, { body: { details: { name: path } } });
    const answer = await this.real.send(request);
    const { items } = answer;
    if (Array.isArray(items) && uidOf(answer) === '')
      return { ...answer, items: items.filter((item) => !this.deletedUids.has(uidOf(item))) };
    this.#read.set(path, answer);
    return answer;
  }

  async #write(request: Request): Promise<JsonObject> {
    const { method, query, body = {} } = request;
    const name = encodeURIComponent(nameOf(body));
    const path = method === 'POST' ? `${request.path}/${name}` : request.path;
    // After a simulated delete or namespace create, the member would still see the old object, or no namespace.
    const canBeAsked = !this.#isDeleted(path) && !this.createdNamespace(namespaceOf(body));
    const answer = canBeAsked
      ? await this.real.send({
          ...request,
          query: { ...query, dryRun: 'All' },
          // A delete with a body takes its options from the body alone, and would ignore the query's dryRun.
          body: method === 'DELETE' ? { ...body, dryRun: ['All'] } : body,
        })
      : body;
    const write = { before: this.#read.get(path), after: method === 'DELETE' ? undefined : answer };
    this.writes.set(path, [...(this.writes.get(path) ?? []), write]);
    return answer;
  }
}
