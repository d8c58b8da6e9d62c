import { once } from 'node:events';
import { connect, createSecureContext, TLSSocket } from 'node:tls';
import { createServer } from 'node:net';
import { generate } from 'selfsigned';
import { onTestFinished } from 'vitest';

function issue(name, issuer, extension) {
  const ca = issuer && { cert: issuer.cert, key: issuer.private };
  return generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca,
    extensions: [extension],
  });
}

/** A `leaf` for 127.0.0.1, signed by an `intermediate` whose root is shown to nobody. All are PEM, as is the leaf's `key`. */
export async function certificateChain() {
  const asAuthority = { name: 'basicConstraints', cA: true };
  const intermediate = await issue('intermediate', await issue('root', undefined, asAuthority), asAuthority);
  const leaf = await issue('leaf', intermediate, { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] });
  return { intermediate: intermediate.cert, leaf: leaf.cert, key: leaf.private };
}

/**
 * A load balancer on loopback that ends TLS before a member's or a hub's Api, and passes the bytes on. It shows each of
 * its `chains` in turn, and counts the bytes that it has `received`.
 */
export async function tlsFront(api, ...chains) {
  const sockets = new Set();
  let connections = 0;
  const server = createServer((plain) => {
    const { leaf, intermediate, key } = front.chains[connections++ % front.chains.length];
    const secureContext = createSecureContext({ cert: `${leaf}\n${intermediate}`, key });
    const client = new TLSSocket(plain, { isServer: true, secureContext });
    const upstream = connect({ host: '127.0.0.1', port: new URL(api.server).port, ca: api.certificateAuthority });
    client
      .on('data', (bytes) => (front.received += bytes.length))
      .pipe(upstream)
      .pipe(client);
    sockets.add(client.on('error', () => {}).on('close', () => upstream.destroy()));
    upstream.on('error', () => {}).on('close', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  const front = { server: `https://127.0.0.1:${server.address().port}`, chains, received: 0, cut };
  onTestFinished(() => {
    cut();
    server.close();
  });
  return front;
}
