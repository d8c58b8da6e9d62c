import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { sendLines, withoutRepeats } from './watch.ts';

async function watchOf(megabytes, patienceMs) {
  const progress = { made: 0, ended: false };
  async function* lines() {
    for (; progress.made < megabytes; progress.made++) yield 'x'.repeat(2 ** 20);
  }
  const server = createServer((_request, response) => {
    void sendLines(lines(), response, patienceMs).then(() => (progress.ended = true));
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [response] = await once(get(`http://127.0.0.1:${server.address().port}`, { agent: false }), 'response');
  return { progress, response };
}

test('a watcher that stops reading is dropped, with no more made for it than the socket holds', async () => {
  const { progress, response } = await watchOf(1000, 200);
  await expect.poll(() => progress.ended).toBe(true);
  expect(progress.made).toBeLessThan(50);
  await expect(response.toArray()).rejects.toThrow('aborted');
});

test('a watcher that reads gets everything', async () => {
  const { response } = await watchOf(20, 30_000);
  expect(Buffer.concat(await response.toArray()).length).toBe(20 * 2 ** 20);
});

test('a watcher that is behind gets every write, and only the last change of each live status', () => {
  const ofStatus = (version, view) => ({ version, before: view, after: view });
  const [web, db, cluster] = [{ name: 'web', isLive: true }, { name: 'db', isLive: true }, { name: 'eu' }];
  const write = { version: 3, before: web, after: { ...web } };
  const changes = [
    ofStatus(1, web),
    ofStatus(2, db),
    write,
    ofStatus(4, web),
    ofStatus(5, cluster),
    ofStatus(6, cluster),
  ];
  expect(withoutRepeats(changes).map(({ version }) => version)).toEqual([2, 3, 4, 5, 6]);
});
