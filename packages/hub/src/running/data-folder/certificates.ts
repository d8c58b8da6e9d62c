import { createPublicKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { Fault, messageOf } from '@flotilla/core';
import type { Logger } from 'pino';
import { generate } from 'selfsigned';
import type { CertificateProvider, ServingCertificate } from './certificate-reloader.ts';
import { readOrCreate, writePrivate } from './files.ts';

const day = 24 * 3600_000;

/** In days: how long a certificate is valid, and how long before its expiry it is renewed. */
const authorityLifetime = { life: 3650, margin: 1825 };
const servingLifetime = { life: 90, margin: 30 };

type Lifetime = typeof servingLifetime;

function validity({ life }: Lifetime, now: number) {
  return { notBeforeDate: new Date(now - day), notAfterDate: new Date(now + life * day) };
}

/** A certificate is also due for renewal if the clock has been set back to before its start. */
function isDue(cert: string, { margin }: Lifetime, now: number): boolean {
  const { validFrom, validTo } = new X509Certificate(cert);
  return now < Date.parse(validFrom) || now > Date.parse(validTo) - margin * day;
}

const algorithm = { keyType: 'ec', algorithm: 'sha256' } as const;

/** Returns the CA's certificate followed by its key, as PEM. */
async function createAuthority(now: number, privateKey?: string): Promise<string> {
  const extensions = [
    { name: 'basicConstraints' as const, cA: true, critical: true },
    { name: 'keyUsage' as const, keyCertSign: true, critical: true },
  ];
  const publicKey = privateKey && createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }).toString();
  const pems = await generate([{ name: 'commonName', value: 'flotilla-ca' }], {
    ...algorithm,
    ...validity(authorityLifetime, now),
    ...(privateKey && publicKey && { keyPair: { privateKey, publicKey } }),
    extensions,
  });
  return `${pems.cert.trim()}\n${pems.private}`;
}

function split(authorityPem: string) {
  const [cert = '', key = ''] = authorityPem.split(/(?<=-----END CERTIFICATE-----\n)/);
  return { cert, key };
}

/** A renewed CA keeps its name and key, so a client's copy of the old CA certificate works until it expires. */
async function currentAuthority(file: string, now: number, log: Pick<Logger, 'warn'>) {
  const current = split(await readOrCreate(file, () => createAuthority(now)));
  if (!isDue(current.cert, authorityLifetime, now)) return current;
  const renewed = await createAuthority(now, current.key);
  await writePrivate(file, renewed);
  const { validTo } = new X509Certificate(current.cert);
  log.warn(`The hub renewed its authority. Kubeconfigs and agents' files from before now work until ${validTo}.`);
  return split(renewed);
}

async function issue(ca: ReturnType<typeof split>, hosts: readonly string[], now: number): Promise<ServingCertificate> {
  const altNames = [...new Set(hosts)].map((host) =>
    isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
  );
  const pems = await generate([{ name: 'commonName', value: 'flotilla' }], {
    ...algorithm,
    ...validity(servingLifetime, now),
    ca,
    extensions: [
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert: pems.cert, key: pems.private, authority: ca.cert };
}

/** Issues a certificate at every start, so that it names the current hosts, and again whenever it is due. */
export function ownCertificate(
  authorityFile: string,
  hosts: readonly string[],
  log: Pick<Logger, 'warn'>,
): CertificateProvider {
  return async (current, now) => {
    if (current && !isDue(current.cert, servingLifetime, now)) return current;
    try {
      return await issue(await currentAuthority(authorityFile, now, log), hosts, now);
    } catch (error) {
      if (error instanceof Fault) throw error;
      const advice = 'Restore it, or delete it and give clients new kubeconfigs.';
      throw new Fault('BadRequest', `${authorityFile} is damaged: ${messageOf(error)}. ${advice}`);
    }
  };
}
