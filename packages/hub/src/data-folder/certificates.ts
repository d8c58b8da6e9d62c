import { isIP } from 'node:net';
import { generate } from 'selfsigned';

const day = 24 * 3600_000;

function validity() {
  return { notBeforeDate: new Date(Date.now() - day), notAfterDate: new Date(Date.now() + 3650 * day) };
}

const algorithm = { keyType: 'ec', algorithm: 'sha256' } as const;

/** A new authority: its certificate and then its key, as PEM. */
export async function createAuthority(): Promise<string> {
  const extensions = [
    { name: 'basicConstraints' as const, cA: true, critical: true },
    { name: 'keyUsage' as const, keyCertSign: true, critical: true },
  ];
  const pems = await generate([{ name: 'commonName', value: 'flotilla-ca' }], {
    ...algorithm,
    ...validity(),
    extensions,
  });
  return `${pems.cert.trim()}\n${pems.private}`;
}

export interface ServingCertificate {
  cert: string;
  key: string;
  authority: string;
}

/** Issued at every start, so that it names the hosts of today and clients keep the authority that they have. */
export async function issueCertificate(authorityPem: string, hosts: readonly string[]): Promise<ServingCertificate> {
  const [cert = '', key = ''] = authorityPem.split(/(?<=-----END CERTIFICATE-----\n)/);
  const altNames = [...new Set(hosts)].map((host) =>
    isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
  );
  const pems = await generate([{ name: 'commonName', value: 'flotilla' }], {
    ...algorithm,
    ...validity(),
    ca: { cert, key },
    extensions: [
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert: pems.cert, key: pems.private, authority: cert };
}
