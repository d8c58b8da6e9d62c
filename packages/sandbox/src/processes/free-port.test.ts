import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { freePort, loopback } from './free-port.ts';

test('ports differ even while none is in use', async () => {
  // Enough that random ports would collide 99 times in 100.
  const ports = await Promise.all(Array.from({ length: 350 }, freePort));
  expect(new Set(ports).size).toBe(ports.length);
});

test('a port can be listened on, and is out of reach of outgoing connections', async () => {
  const port = await freePort();
  const server = createServer().listen(port, loopback);
  await once(server, 'listening');
  server.close();
  expect(port).toBeLessThan(32_768);
});
