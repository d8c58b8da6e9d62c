import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { generate } from 'selfsigned';
import { expect, test, vi } from 'vitest';
import { hubForTest, scratchFolder } from './harness/index.ts';
import { kubectl, outputOf } from './harness/programs.ts';

const issue = (name, options) =>
  generate([{ name: 'commonName', value: name }], { keyType: 'ec', algorithm: 'sha256', ...options });

test("a user's certificate is served, works in kubeconfigs, and is replaced with no restart", async () => {
  const authority = await issue('authority', { extensions: [{ name: 'basicConstraints', cA: true }] });
  const [first, second] = await Promise.all(
    ['first', 'second'].map((name) =>
      issue(name, {
        ca: { cert: authority.cert, key: authority.private },
        extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'hub.example.com' }] }],
      }),
    ),
  );
  const folder = scratchFolder();
  const [cert, key, kubeconfig] = ['tls.crt', 'tls.key', 'viewer'].map((name) => join(folder, name));
  writeFileSync(cert, first.cert);
  writeFileSync(key, first.private);
  const hub = await hubForTest({ flags: ['--no-agents', '--tls-cert', cert, '--tls-key', key] });
  const served = async () => {
    const socket = connect({ host: '127.0.0.1', port: hub.port, ca: authority.cert, servername: 'hub.example.com' });
    await once(socket, 'secureConnect');
    const { fingerprint } = socket.getPeerCertificate();
    socket.destroy();
    return fingerprint;
  };
  const fingerprintOf = (pems) => new X509Certificate(pems.cert).fingerprint;
  await outputOf(hub.run(['token', 'create', 'viewer', '--role', 'viewer', '--out', kubeconfig]));
  await outputOf(kubectl({ kubeconfig }, ['get', 'clusters']));

  writeFileSync(cert, second.cert);
  await vi.waitFor(() => expect(hub.process.stderr).toContain('does not belong to the key'), { timeout: 10_000 });
  expect(await served()).toBe(fingerprintOf(first));

  writeFileSync(key, second.private);
  await vi.waitFor(() => expect(hub.process.stderr).toContain('serves a new certificate'), { timeout: 10_000 });
  expect(await served()).toBe(fingerprintOf(second));
  await outputOf(hub.run(['token', 'list']));
});
