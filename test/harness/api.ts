import {
  builtInKinds,
  groupKindOf,
  guessPlural,
  hubKinds,
  isKind,
  parseJson,
  pathOf,
  splitApiVersion,
  stringifyJson,
} from '@flotilla/core';
import { Agent, request } from 'undici';

export function pathTo(object, { collection = false } = {}) {
  const { namespace, name } = object.metadata;
  const kind = groupKindOf(object);
  const info = [...Object.values(hubKinds), ...builtInKinds].find((known) => isKind(known, kind)) ?? {
    ...kind,
    plural: guessPlural(object.kind),
    namespaced: namespace !== undefined,
  };
  return pathOf(info, {
    version: splitApiVersion(object.apiVersion).version,
    namespace,
    name: collection ? undefined : name,
  });
}

/** A plain REST client for a member or a hub. A `what` parameter is either a path or an object. */
export class Api {
  constructor({ name, server, certificateAuthority, token, kubeconfig }) {
    Object.assign(this, { name, server, certificateAuthority, token, kubeconfig });
    // A request to a frozen server must stay in flight until the thaw, even if it had to open a connection.
    this.dispatcher = new Agent({ connect: { ca: certificateAuthority, timeout: 120_000 }, keepAliveMaxTimeout: 1000 });
  }

  async call(method, what, body, headers = {}) {
    const reply = await request(this.server + (typeof what === 'string' ? what : pathTo(what)), {
      method,
      dispatcher: this.dispatcher,
      headers: {
        authorization: `Bearer ${this.token}`,
        'content-type': 'application/json',
        'user-agent': 'tester',
        ...headers,
      },
      body: body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : stringifyJson(body),
    });
    const text = await reply.body.text();
    return { status: reply.statusCode, body: text.startsWith('{') ? parseJson(text) : text };
  }

  async must(method, what, body, headers) {
    const reply = await this.call(method, what, body, headers);
    if (reply.status >= 300)
      throw new Error(`${method} on ${this.name}: ${reply.status} ${reply.body.message ?? reply.body}`);
    return reply.body;
  }

  /** Returns `undefined` only for a 404. */
  async get(what) {
    const { status, body } = await this.call('GET', what);
    if (status >= 300 && status !== 404) throw new Error(`GET on ${this.name}: ${status} ${body.message ?? body}`);
    return status === 404 ? undefined : body;
  }

  async list(path) {
    return (await this.must('GET', path)).items;
  }

  create(object) {
    return this.must('POST', pathTo(object, { collection: true }), object);
  }

  patch(what, patch) {
    return this.must('PATCH', what, patch, { 'content-type': 'application/merge-patch+json' });
  }

  delete(what) {
    return this.must('DELETE', what);
  }

  /** A member's own count of the writes to these resources, such as `configmaps`, whether they succeeded or not. */
  writeCount(...resources) {
    return this.requestCount(
      ({ verb, resource }) => /^(POST|PUT|PATCH|APPLY|DELETE)$/.test(verb) && resources.includes(resource),
    );
  }

  async requestCount(matches) {
    const lines = (await this.get('/metrics')).matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm);
    let total = 0;
    for (const [, text, count] of lines) {
      const labels = Object.fromEntries([...text.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]));
      if (!labels.subresource && !labels.dry_run && matches(labels)) total += Number(count);
    }
    return total;
  }
}
