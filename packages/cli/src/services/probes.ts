import { once } from 'node:events';
import { createServer } from 'node:http';
import { Fault, messageOf } from '@flotilla/core';

/** Answers a kubelet for as long as the process runs: /healthz always, and /readyz while `isReady`. */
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
