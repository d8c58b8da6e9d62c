import { freePort } from '@flotilla/sandbox';
import { expect, test } from 'vitest';
import { failureOf, newCache, redirectingTo, trusting, webServer } from '../fetching.fixture.ts';
import { digestOf } from './reply.ts';

const file = (url) => ({ type: 'file', url });

test('a login does not follow a redirect out of its prefix, even on its own host', async () => {
  const next = { '/acme/a': 'b', '/acme/b': '/acme-labs/c' };
  const server = await webServer(({ url }, response) =>
    next[url] ? response.writeHead(307, { location: next[url] }).end() : response.end('text'),
  );
  const cache = newCache({ credentials: [trusting(server), { url: `${server.url}/acme`, token: 'acme' }] });
  expect(await cache.fetch(file(`${server.url}/acme/a`))).toMatchObject({
    revision: digestOf('text'),
    files: { 'file.yaml': 'text' },
  });
  expect(server.requests.map(({ authorization }) => authorization)).toEqual(['Bearer acme', 'Bearer acme', undefined]);
});

test('a redirect may not drop TLS, leave HTTP, bring a password or go on for ever', async () => {
  const plain = await webServer((_, response) => response.end(), { tls: false });
  const failures = [];
  for (const target of [plain.url, 'file://', plain.url.replace('http://', 'https://me:hunter2@'), '']) {
    const server = await redirectingTo(target);
    failures.push(await failureOf(newCache({ credentials: [trusting(server)] }).fetch(file(`${server.url}/a`))));
  }
  expect(failures).toEqual(
    [
      /^NotAllowed: .* not HTTPS/,
      /^NotAllowed: .* not HTTPS/,
      /holds a password/,
      /^Unreachable: .* redirects more than 10/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(plain.requests).toEqual([]);
});

test('a download that does not start, or breaks off, gives no tree', async () => {
  const server = await webServer((_, response) => response.write('half', () => response.destroy()));
  const cache = newCache({ credentials: [trusting(server)] });
  expect(await failureOf(cache.fetch(file(server.url)))).toMatch(/^Unreachable: /);
  expect(await failureOf(cache.fetch(file(`https://127.0.0.1:${await freePort()}`)))).toMatch(
    /^Unreachable: .*ECONNREFUSED/,
  );
});
