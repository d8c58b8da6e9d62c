import { joinApiVersion, type JsonObject, type KindInfo } from '@flotilla/core';
import type { FastifyInstance } from 'fastify';
import type { Backend } from '../backend.ts';
import { stepsOf } from '../http/request.ts';
import { noSuchPath } from '../http/server.ts';
import { documentV2, encodedV2 } from './v2.ts';
import { documentV3 } from './v3.ts';

/** Go clients ask for it with an `@` before the version, which is no valid media type to answer with. */
const v2Protobuf = 'application/com.github.proto-openapi.spec.v2.v1.0+protobuf';

function indexV3(kinds: KindInfo[]) {
  const paths = kinds
    .flatMap(({ group, versions }) =>
      versions.map((version) => `${group ? 'apis' : 'api'}/${joinApiVersion(group, version)}`),
    )
    .map((path) => [path, { serverRelativeURL: `/openapi/v3/${path}` }]);
  return { paths: Object.fromEntries(paths) };
}

function versionDocument(release: number[]): JsonObject {
  // Typed clients require these fields, which describe a Go build.
  const goFields = ['gitCommit', 'gitTreeState', 'buildDate', 'goVersion', 'compiler'];
  return {
    major: String(release[0]),
    minor: String(release[1]),
    gitVersion: `v${release.join('.')}+flotilla`,
    ...Object.fromEntries(goFields.map((name) => [name, ''])),
    platform: `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`,
  };
}

/** What a client asks before it writes: the version of Kubernetes, and the schemas of the kinds. */
export function openApiRoutes(server: FastifyInstance, backend: Backend): void {
  // The generated clients of JavaScript and Python ask with the slash.
  for (const url of ['/version', '/version/']) server.get(url, () => versionDocument(backend.kubernetesVersion()));

  server.get('/openapi/v2', async (request, reply) => {
    const kinds = (await backend.reader(request)).kinds.all();
    void reply.header('vary', 'Accept');
    if (request.headers.accept?.includes('+protobuf')) return reply.type(v2Protobuf).send(encodedV2(kinds));
    return documentV2(kinds);
  });

  server.get('/openapi/v3', async (request) => indexV3((await backend.reader(request)).kinds.all()));

  server.get('/openapi/v3/*', async (request, reply) => {
    const [group = '', version = '', ...rest] = stepsOf(request.url.slice('/openapi/v3'.length));
    const sources = await backend.openApiSources(joinApiVersion(group, version));
    if (sources.kinds.length === 0 || rest.length > 0) throw noSuchPath();
    const etag = `"${sources.etag}"`;
    void reply.headers({ etag, 'cache-control': 'no-cache, private' });
    if (request.headers['if-none-match'] === etag) return reply.code(304).send();
    return documentV3(sources);
  });
}
