import { startGitServer } from '@flotilla/sandbox/sources';
import { expect, test } from 'vitest';
import { newCache, serverForFile, trusting, webServer } from '../fetching/fetching.fixture.ts';
import { configMap, contextWith, failureOf } from '../reading/trees.fixture.ts';
import { openSource } from './open-source.ts';

const server = await serverForFile(startGitServer);

test('remote bases come from real servers, under the limits of the source, and their moves can be noticed', async () => {
  const web = await webServer((_, response) => response.end(configMap('file')));
  const [base, shop] = [await server.create('acme/base'), await server.create('acme/shop')];
  const first = await base.commit({
    'web/Kustomization': `resources: [a.yaml, "${web.url}/a.yaml"]`,
    'web/a.yaml': configMap('base'),
  });
  await shop.commit({ 'kustomization.yaml': `resources: ["${base.url}//web?ref=main"]\nnamePrefix: shop-` });

  const access = { credentials: [trusting(server), trusting(web)] };
  const cache = newCache(access);
  const render = async (fetcher) => {
    const tree = await fetcher.fetch({ type: 'git', url: shop.url });
    return openSource({ application: 'shop', source: { git: { url: shop.url } }, tree }, contextWith({ fetcher }));
  };
  const { manifests, used } = await cache.use(render);
  expect(manifests.map(({ value }) => value.metadata.name)).toEqual(['shop-base', 'shop-file']);
  expect(used.map(({ revision }) => revision)).toEqual([first, expect.stringMatching(/^sha256:/)]);

  const second = await base.commit();
  expect((await cache.resolve(used[0].reference)).revision).toBe(second);

  const limited = { ...access, allowsUrl: (url) => url.startsWith(shop.url) };
  expect(await failureOf(cache.use(render, limited))).toMatch(
    /^NotAllowed: kustomization.yaml:1: .*acme\/base.* is not among/,
  );
});
