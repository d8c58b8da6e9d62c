import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { endless, largeObject, largeObjects, unread } from '../bench/greedy-clients.ts';
import { hubForFile } from './harness/index.ts';

// `npm run bench -- clients` measures the memory that these take.
const hub = await hubForFile({ flags: ['--no-agents'] });

function closedAfterTest(requests) {
  onTestFinished(() => requests.forEach((request) => request.destroy()));
  return requests;
}

test('a watcher gets every version of a large object beside others that read nothing', async () => {
  await hub.client.apply([largeObject('one', 0)]);
  closedAfterTest(await unread(hub.api, 5, `${largeObjects}?watch=true`));
  const [{ res: reader }] = closedAfterTest(await unread(hub.api, 1, `${largeObjects}?watch=true`));
  const chunks = [];
  reader.on('data', (chunk) => chunks.push(chunk)).on('error', () => {});

  const versions = Array.from({ length: 9 }, (_, version) => largeObject('one', version));
  for (const object of versions.slice(1)) await hub.client.apply([object]);
  const lines = () => Buffer.concat(chunks).toString().split('\n').slice(0, -1);
  const texts = () => new Set(lines().map((line) => JSON.parse(line).object.data.text));
  await expect.poll(() => texts().size, { interval: 300 }).toBe(versions.length);
  expect(versions.every(({ data }) => texts().has(data.text))).toBe(true);
});

test('unread lists lose their place to a client that reads, and backups still stream', async () => {
  await hub.client.apply(Array.from({ length: 15 }, (_, index) => largeObject(`many-${index}`, 0)));
  closedAfterTest(await unread(hub.api, 8, largeObjects));

  await expect
    .poll(async () => (await hub.api.call('GET', largeObjects)).body.items?.length, { interval: 500 })
    .toBeGreaterThanOrEqual(15);
  const { body } = await hub.api.call('POST', '/flotilla/v1/export', {});
  expect(JSON.stringify(body)).toContain('many-14');
  expect((await hub.run(['backup', '--out', `${hub.dataDir}/large.backup`])).code).toBe(0);
});

test('bodies that never end give way to an apply, and their senders are told why', async () => {
  const requests = closedAfterTest(endless(hub.api, 2, 20));
  const [refusal] = await Promise.race(requests.map((request) => once(request, 'response')));
  expect((await json(refusal)).message).toContain("The request's body stopped arriving");

  await hub.client.apply([largeObject('after', 0)]);
  expect(await hub.api.get(largeObject('after', 0))).toBeDefined();
});
