import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { createSecureContext, rootCertificates } from 'node:tls';
import { Fault, messageOf } from '@flotilla/core';
import type { CertificateProvider } from './certificate-reloader.ts';

/** PEM files. */
export interface CertificateFiles {
  /** The hub's certificate, and then any intermediates. */
  cert: string;
  key: string;
  /** The authority to put into kubeconfigs. */
  ca?: string;
}

async function read<T>(flag: string, file: string, parse: (pem: string) => T): Promise<{ pem: string; parsed: T }> {
  try {
    const pem = await readFile(file, 'utf8');
    return { pem, parsed: parse(pem) };
  } catch (error) {
    throw new Fault(
      'BadRequest',
      `Cannot use ${flag} ${file}: ${messageOf(error)}. Give a PEM file with no passphrase.`,
    );
  }
}

function chainIn(pem: string) {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  const all = blocks.map((block) => new X509Certificate(block));
  const [leaf] = all;
  if (!leaf) throw new Error('it holds no certificate');
  return { all, leaf, top: all.at(-1) ?? leaf };
}

const isSignedBy = (cert: X509Certificate, issuer: X509Certificate) =>
  cert.raw.equals(issuer.raw) || (cert.checkIssued(issuer) && cert.verify(issuer.publicKey));

/** Without --tls-ca, clients trust the public CAs if one signed the chain, or else the chain's top certificate. */
function authorityOf({ all, top }: ReturnType<typeof chainIn>): string | undefined {
  const roots = rootCertificates.map((root) => new X509Certificate(root));
  return all.some((cert) => roots.some((root) => isSignedBy(cert, root))) ? undefined : top.toString();
}

/** Undefined if the certificate covers the host. Otherwise one of its DNS names, for clients to verify instead. */
function serverNameFor(leaf: X509Certificate, host: string, file: string): string | undefined {
  if (isIP(host) ? leaf.checkIP(host) : leaf.checkHost(host, { subject: 'never' })) return undefined;
  const name = /(?:^|, )DNS:([^,"]+)/.exec(leaf.subjectAltName ?? '')?.[1];
  if (name) return name.replace('*', 'hub');
  throw new Fault(
    'BadRequest',
    `The certificate in ${file} is not for ${host}, and has no DNS name among its subject alternative names. Issue it for that host, or give the one that it is for with --public-url.`,
  );
}

/** The user's own certificate. It is reloaded whenever its files change to another valid certificate. */
export function userCertificate(files: CertificateFiles, host: string): CertificateProvider {
  let seen = '';
  return async (current, now) => {
    const { pem: cert, parsed: chain } = await read('--tls-cert', files.cert, chainIn);
    const { pem: key, parsed: privateKey } = await read('--tls-key', files.key, createPrivateKey);
    const ca = files.ca === undefined ? undefined : (await read('--tls-ca', files.ca, chainIn)).parsed.all;
    const { leaf } = chain;
    const refuse = (why: string) => new Fault('BadRequest', `The certificate in ${files.cert} ${why}.`);
    if (now > Date.parse(leaf.validTo)) throw refuse(`expired on ${leaf.validTo}`);
    const content = [cert, key, ca].join();
    if (current && content === seen) return current;

    if (now < Date.parse(leaf.validFrom)) throw refuse(`is not valid before ${leaf.validFrom}`);
    if (!leaf.checkPrivateKey(privateKey)) throw refuse(`does not belong to the key in ${files.key}`);
    if (ca && !chain.all.some((one) => ca.some((issuer) => isSignedBy(one, issuer))))
      throw refuse(`was not signed by the authority in ${files.ca}`);
    await read('--tls-cert', files.cert, () => createSecureContext({ cert, key }));
    const serverName = serverNameFor(leaf, host, files.cert);
    seen = content;
    return { cert, key, serverName, authority: ca ? ca.join('') : authorityOf(chain) };
  };
}
