import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { sleep } from '@flotilla/core';
import { expect, onTestFinished, test } from 'vitest';
import { Link } from './link.ts';

/** A link to a server that echoes, with one connection that is established. */
async function linked() {
  const received = [];
  const server = createServer((socket) =>
    socket.on('error', () => {}).on('data', (data) => received.push(String(data)) && socket.write(data)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const link = await Link.open('link', server.address().port);
  const open = () => {
    const socket = connect(link.port, '127.0.0.1').on('error', () => {});
    onTestFinished(() => void socket.destroy());
    return Object.assign(socket.resume(), { ended: new Promise((resolve) => socket.on('close', resolve)) });
  };
  const echo = (socket, text) => socket.write(text) && once(socket, 'data');
  const first = open();
  await echo(first, 'hello');
  const start = (action) => {
    let end;
    const over = link[action](new Promise((resolve) => (end = resolve)), 0);
    return () => (end(), over);
  };
  return { link, received, first, open, echo, start };
}

test('a delayed request arrives after its sender was cut off, and after a later one', async () => {
  const { link, received, first, open, echo, start } = await linked();
  await sleep(250);
  const end = start('delay');
  first.write('older');
  await first.ended;
  await echo(open(), 'newer');
  await end();
  await expect.poll(() => received).toEqual(['hello', 'newer', 'older']);
  expect(link.lateDeliveries).toBe(1);
});

test('a cut ends old and new connections until it is over', async () => {
  const { received, first, open, echo, start } = await linked();
  const end = start('cut');
  await Promise.all([first.ended, open().ended]);
  await end();
  await echo(open(), 'again');
  expect(received).toEqual(['hello', 'again']);
});

test('a stall holds what is sent, and loses none of it', async () => {
  const { received, first, echo, start } = await linked();
  const end = start('stall');
  const answer = echo(first, 'held');
  await sleep(100);
  expect(received).toEqual(['hello']);
  await end();
  expect(String(await answer)).toBe('held');
});

test('a distant link adds its round trip, and delivers all that was sent before a close, in order', async () => {
  const { link, received, first, echo } = await linked();
  link.roundTripMs = 100;
  const sentAt = performance.now();
  await echo(first, '.');
  expect(performance.now() - sentAt).toBeGreaterThan(95);
  for (const digit of '123') first.write(digit);
  first.end();
  await expect.poll(() => received.join('')).toBe('hello.123');
});
