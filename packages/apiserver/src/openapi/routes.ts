import { joinApiVersion, type KindInfo } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { FastifyInstance } from 'fastify';
import { KindRegistry } from '../../../hub/src/kinds/registry.ts';
import { versionDocument } from '../../../hub/src/schemas/version.ts';
import { sendJson } from '../http/request.ts';
import { noSuchPath, stepsOf } from '../rest/route.ts';

/** Go clients ask for it with an `@` before the version, which is no valid media type to answer with. */
const v2Protobuf = 'application/com.github.proto-openapi.spec.v2.v1.0+protobuf';

/** Most hubs are never asked for OpenAPI. */
const loadOpenApi = () => import('../../../hub/src/schemas/openapi/index.ts');

function indexV3(kinds: KindInfo[]) {
  const paths = kinds
    .flatMap(({ group, versions }) =>
      versions.map((version) => `${group ? 'apis' : 'api'}/${joinApiVersion(group, version)}`),
    )
    .map((path) => [path, { serverRelativeURL: `/openapi/v3/${path}` }]);
  return { paths: Object.fromEntries(paths) };
}

/** What a client asks before it writes: the version of Kubernetes, and the schemas of the kinds. */
export function schemaRoutes(server: FastifyInstance, store: HubStore): void {
  const { catalog } = store;
  const servedKinds = async () => {
    await catalog.refresh();
    return new KindRegistry(catalog.current).all();
  };

  // The generated clients of JavaScript and Python ask with the slash.
  for (const url of ['/version', '/version/'])
    server.get(url, (_request, reply) => sendJson(reply, versionDocument(catalog.current)));

  server.get('/openapi/v2', async (request, reply) => {
    const [{ documentV2, encodedV2 }, kinds] = await Promise.all([loadOpenApi(), servedKinds()]);
    void reply.header('vary', 'Accept');
    if (request.headers.accept?.includes('+protobuf')) return reply.type(v2Protobuf).send(encodedV2(kinds));
    return sendJson(reply, documentV2(kinds));
  });

  server.get('/openapi/v3', async (_request, reply) => sendJson(reply, indexV3(await servedKinds())));

  server.get('/openapi/v3/*', async (request, reply) => {
    const [{ documentV3, gatherMaterial }] = await Promise.all([loadOpenApi(), catalog.refresh()]);
    const [group = '', version = '', ...rest] = stepsOf(request.url.slice('/openapi/v3'.length));
    const material = await gatherMaterial(store, joinApiVersion(group, version));
    if (material.kinds.length === 0 || rest.length > 0) throw noSuchPath();
    const etag = `"${material.tag}"`;
    void reply.headers({ etag, 'cache-control': 'no-cache, private' });
    if (request.headers['if-none-match'] === etag) return reply.code(304).send();
    return sendJson(reply, documentV3(material));
  });
}
