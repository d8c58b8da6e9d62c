import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { sendLines } from './watch.ts';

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
