import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { Fault, messageOf } from '@flotilla/core';

export const loopback = '127.0.0.1';

// Below the ports that Linux (from 32768) and macOS (from 49152) give to outgoing connections.
const firstPort = 20_000;
const endPort = 32_768;
const attempts = 100;

/** A free TCP port on 127.0.0.1. No other call, in any process, gets the same port while this process lives. */
export async function freePort(): Promise<number> {
  let failure: unknown;
  for (let attempt = 0; attempt < attempts; attempt++) {
    const port = randomInt(firstPort, endPort);
    // Binding the UDP port of the same number reserves it: the bind is exclusive, and the system frees it on exit.
    const claim = createSocket('udp4');
    try {
      await once(claim.bind({ port, address: loopback, exclusive: true }), 'listening');
      const probe = createServer().listen({ port, host: loopback, exclusive: true });
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      claim.unref();
      return port;
    } catch (error) {
      claim.close();
      failure = error;
    }
  }
  throw new Fault('ServiceUnavailable', `Found no free port on ${loopback}: ${messageOf(failure)}`);
}
