import { once } from 'node:events';
import { createServer } from 'node:http';
import { Fault, messageOf } from '@flotilla/core';

/** Serves the kubelet's probes until the process ends. /healthz always passes, and /readyz while `isReady`. */
export async function serveProbes(address: { host: string; port: number }, isReady: () => boolean): Promise<void> {
  const server = createServer(({ url }, response) => {
    if (url === '/healthz' || (url === '/readyz' && isReady())) response.end('ok');
    else if (url === '/readyz') response.writeHead(503).end('not connected');
    else response.writeHead(404).end();
  });
  await once(server.listen(address).unref(), 'listening').catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot answer probes: ${messageOf(error)}. Choose another --probe-listen.`);
  });
}
