import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { login, startChartRepository } from '@flotilla/sandbox/sources';
import { expect, test } from 'vitest';
import {
  chartFiles,
  failureOf,
  newCache,
  redirectingTo,
  serverForFile,
  trusting,
  webServer,
} from '../fetching.fixture.ts';
import { digestOf } from '../http/reply.ts';

const server = await serverForFile(startChartRepository);
await server.publish(
  'private/stable',
  ...['1.4.2', '1.10.0', '2.0.0-rc.1'].map((version) => chartFiles('shop', version)),
);
const url = `${server.url}/private/stable`;
const access = { credentials: [trusting(server), { url, ...login }] };
const archive = readFileSync(join(server.folder, 'private/stable/shop-1.4.2.tgz'));
const chart = (version, at = url, name = 'shop') => ({ type: 'chart', url: at, name, version });
const indexOf = (release) => JSON.stringify({ entries: { shop: [{ version: '1.4.2', ...release }] } });
const seen = ({ requests }) => requests.splice(0).map(({ path, status }) => `${status} ${path.split('/').at(-1)}`);

test('one index answers every range, and is not downloaded again until it changes', async () => {
  const cache = newCache(access);
  const references = [chart(), chart('1.4.x', `${url}/`), chart('>=1, <1.10', `${url}/index.yaml`), chart('>=1-0')];
  const resolved = await cache.use((fetcher) => Promise.all(references.map((one) => fetcher.resolve(one))));
  expect(resolved.map(({ version }) => version)).toEqual(['1.10.0', '1.4.2', '1.4.2', '2.0.0-rc.1']);
  expect(seen(server)).toEqual(['200 index.yaml']);

  const tree = await cache.fetch(chart('1.4.2'));
  expect(tree).toMatchObject({ revision: digestOf(archive), files: { 'values.yaml': 'release: 1.4.2\n' } });
  expect(readFileSync(tree.archive)).toEqual(archive);
  await cache.fetch(resolved[1]);
  expect(seen(server)).toEqual(['304 index.yaml', '200 shop-1.4.2.tgz']);

  await server.publish('private/stable', chartFiles('shop', '1.11.0'));
  expect((await cache.resolve(chart())).version).toBe('1.11.0');
});

test('a failure names its cause, and the cache gives nothing to a caller without the login', async () => {
  const cache = newCache(access);
  const { reference, revision, version } = await cache.fetch(chart('1.4.2'));
  expect([
    await failureOf(cache.fetch({ reference, revision, version }, { credentials: [trusting(server)] })),
    await failureOf(cache.resolve(reference, { credentials: [trusting(server, { password: 'wrong' })] })),
    await failureOf(cache.resolve(reference, {})),
    await failureOf(cache.resolve(chart('3.x'))),
    await failureOf(cache.resolve(chart('latest'))),
    await failureOf(cache.resolve(chart('1.x', url, 'shpo'))),
    await failureOf(cache.resolve(chart('1.x', `${server.url}/none?sig=secret`))),
  ]).toEqual(
    [
      /^AuthenticationFailed: \S+index.yaml needs a login/,
      /^AuthenticationFailed: .* refused the credential/,
      /^UntrustedHost: .*self.signed certificate/,
      /^NotFound: \S+ has no version 3.x of shop. It has 2.0.0-rc.1, /,
      /^InvalidReference: "latest" is not a version/,
      /^NotFound: \S+ has no chart "shpo"/,
      /^NotFound: \S+none\/index.yaml does not exist/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test('a chart on another host gets the login of that host alone, by a link or a redirect', async () => {
  const mirror = await redirectingTo(url);
  const urls = [`${mirror.url}/shop-1.4.2.tgz`];
  const front = await webServer((_, response) => response.end(indexOf({ urls, digest: digestOf(archive).slice(7) })));
  const [cache, reference] = [newCache(), chart('1.4.2', front.url)];
  const credentials = [trusting(front, { token: 'front' }), ...access.credentials];
  expect((await cache.fetch(reference, { credentials })).files).toHaveProperty(['Chart.yaml']);
  expect([front, mirror].map(({ requests }) => requests[0].authorization)).toEqual(['Bearer front', undefined]);

  expect(await failureOf(cache.fetch(reference, { credentials: credentials.slice(0, 1) }))).toContain('needs a login');
  const allowsUrl = (asked) => !asked.startsWith(server.url);
  expect(await failureOf(cache.fetch(reference, { credentials, allowsUrl }))).toMatch(/^NotAllowed: /);
});

test('a chart that differs from its digest is refused', async () => {
  const index = indexOf({ urls: ['shop.tgz'], digest: '0'.repeat(64) });
  const front = await webServer((request, response) => response.end(request.url.endsWith('.tgz') ? archive : index));
  const cache = newCache({ credentials: [trusting(front)] });
  expect(await failureOf(cache.fetch(chart('1.4.2', front.url)))).toMatch(
    /^InvalidContent: .* should have sha256:0+\.$/,
  );
  expect(readdirSync(cache.folder)).toEqual([]);
});

test('an index may be compressed, saved as UTF-16, behind a signed URL and without digests', async () => {
  const index = gzipSync(Buffer.from(`\uFEFF${indexOf({ urls: ['../files/shop.tgz'] })}`, 'utf16le'));
  const front = await webServer((request, response) => {
    // Some servers call a .tgz encoded, too. It must not be inflated, or its digest would change.
    const body = { '/charts/index.yaml?sig=1': index, '/files/shop.tgz?sig=1': archive }[request.url];
    response.writeHead(body ? 200 : 404, { 'content-encoding': 'gzip' }).end(body);
  });
  const [cache, reference] = [newCache({ credentials: [trusting(front)] }), chart('1.x', `${front.url}/charts/?sig=1`)];
  expect((await cache.fetch(reference)).revision).toBe(digestOf(archive));
  front.requests.length = 0;
  await cache.fetch(reference);
  expect(seen(front)).toEqual(['200 index.yaml?sig=1']);
});

test('a time of change is relied on only once that second is over', async () => {
  const [modified, conditions] = ['Mon, 01 Jan 2024 00:00:00 GMT', []];
  const dates = [modified, 'Mon, 01 Jan 2024 00:00:02 GMT', 'Mon, 01 Jan 2024 00:00:03 GMT'];
  const front = await webServer(({ headers }, response) => {
    conditions.push(headers['if-modified-since']);
    response
      .writeHead(200, { 'last-modified': modified, date: dates.shift() })
      .end(indexOf({ urls: ['x'], digest: 'a' }));
  });
  const cache = newCache({ credentials: [trusting(front)] });
  while (dates.length > 0) await cache.resolve(chart('1.x', front.url));
  expect(conditions).toEqual([undefined, undefined, modified]);
});
