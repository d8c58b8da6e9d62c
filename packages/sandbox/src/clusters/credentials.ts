import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { loopback } from '../processes/free-port.ts';

export interface Credentials {
  /** Self-signed, so it is both the serving certificate and its authority. */
  certificate: string;
  token: string;
  files: Record<'certificate' | 'key' | 'serviceAccountKey' | 'tokens' | 'kubeconfig', string>;
}

/** Makes one cluster's keys, admin token and kubeconfig, in files that only this user can read. */
export async function writeCredentials(name: string, server: string, directory: string): Promise<Credentials> {
  const { cert: certificate, private: key } = await selfSign(name);
  const token = randomBytes(24).toString('hex');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(certificate) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };

  async function write(extension: string, content: string | Buffer): Promise<string> {
    const file = join(directory, `${name}.${extension}`);
    await writeFile(file, content, { mode: 0o600 });
    return file;
  }

  const files = {
    certificate: await write('crt', certificate),
    key: await write('key', key),
    serviceAccountKey: await write('service-account.key', privateKey.export({ type: 'sec1', format: 'pem' })),
    tokens: await write('tokens.csv', `${token},admin,admin,system:masters\n`),
    kubeconfig: await write('kubeconfig', JSON.stringify(kubeconfig, null, 2)),
  };
  return { certificate, token, files };
}

/** A certificate for 127.0.0.1 and localhost that is its own authority. */
export function selfSign(name: string) {
  const altNames = [
    { type: 7 as const, ip: loopback },
    { type: 2 as const, value: 'localhost' },
  ];
  return generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', digitalSignature: true, keyCertSign: true, critical: true },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
}
