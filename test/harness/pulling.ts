import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startFlotilla } from './processes.ts';
import { scratchFolder } from './scratch.ts';

/** Keeps an agent from using a proxy or cluster that the machine's own environment names. */
const isolated = {
  HTTPS_PROXY: '',
  https_proxy: undefined,
  NO_PROXY: '',
  no_proxy: undefined,
  KUBERNETES_SERVICE_HOST: '',
};

/** What `flotilla join --mode pull` does, without the cost of a process. Gives the config, with its `file`. */
export async function joinPull(hub, name, request = {}) {
  const config = await hub.client.joinPull({ name, ...request });
  return { ...config, file: join(scratchFolder({ config: JSON.stringify(config) }), 'config') };
}

export function startAgentWith(args, env = {}) {
  return startFlotilla(['agent', ...args], { env: { ...isolated, ...env } });
}

export function startPullAgent({ file }, { kubeconfig }, env = {}) {
  return startAgentWith(['--config', file, '--cluster-kubeconfig', kubeconfig, '--log-level', 'debug'], env);
}

/** What a kubelet gives a pod on this member, simulated: the variables, and a folder with a token and the authority. */
export function podOn(member, token) {
  const { hostname, port } = new URL(member.server);
  const folder = scratchFolder({ token, 'ca.crt': member.certificateAuthority });
  return {
    folder,
    env: { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
  };
}

/** An HTTP proxy that leads to the hub alone, and lists what it was asked for in `targets`. */
export async function forwardProxyTo(hub) {
  const [targets, sockets] = [[], new Set()];
  const server = createServer().on('connect', ({ url }, client) => {
    targets.push(url);
    const upstream = connect(hub.port, '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(upstream).pipe(client);
    });
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ])
      sockets.add(socket.on('error', () => {}).on('close', () => other.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => {
    cut();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, targets, cut };
}
