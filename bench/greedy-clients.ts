import { once } from 'node:events';
import type { ClientRequest } from 'node:http';
import { request } from 'node:https';

/** A hub's address and credentials. */
export interface Endpoint {
  server: string;
  token: string;
  certificateAuthority: string;
}

const MiB = 2 ** 20;

function open({ server, token, certificateAuthority: ca }: Endpoint, method: string, path: string): ClientRequest {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  return request(server + path, { method, ca, headers, agent: false }).on('error', () => {});
}

/** A ConfigMap of 900 kB, with other text for each version. */
export function largeObject(name: string, version: number) {
  const data = { text: `${version}: é\n`.padEnd(900_000, 'x') };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'large', name }, data };
}

export const largeObjects = '/api/v1/namespaces/large/configmaps';

/** Requests whose replies have begun, and are not read. */
export function unread(endpoint: Endpoint, count: number, path: string): Promise<ClientRequest[]> {
  const one = async () => {
    const sent = open(endpoint, 'GET', path).end();
    await once(sent, 'response');
    return sent;
  };
  return Promise.all(Array.from({ length: count }, one));
}

/** Apply requests that send this much of their bodies, and never finish. */
export function endless(endpoint: Endpoint, count: number, mebibytes: number): ClientRequest[] {
  const body = Buffer.alloc(mebibytes * MiB, 'x');
  return Array.from({ length: count }, () => {
    const sent = open(endpoint, 'POST', '/flotilla/v1/apply');
    sent.write(body);
    return sent;
  });
}
