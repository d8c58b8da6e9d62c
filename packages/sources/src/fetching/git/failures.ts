import { SourceError } from '../../source-error.ts';
import type { Address } from '../access/address.ts';
import { withoutSecrets, type Credential } from '../access/credentials.ts';
import { notFound, signInFailed, statusFailure, unreachable, untrustedCertificate } from '../access/failures.ts';
import { complaintIn } from './run-git.ts';

export const isRedirect = (stderr: string) => /The requested URL returned error: 30\d/.test(stderr);

/** Whether the server cannot give one commit without its history. */
export const needsHistory = (stderr: string) => /unadvertised object|does not support shallow/.test(stderr);

/** The error for a git that failed while it talked to a server. */
export function gitFailure(stderr: string, address: Address, credential: Partial<Credential>): SourceError {
  const { shown } = address;
  const says = (pattern: RegExp) => pattern.test(stderr);
  const cause = complaintIn(withoutSecrets(stderr, credential)).replace(/^unable to access '\S+': /, '');

  const status = /The requested URL returned error: (\d+)/.exec(stderr)?.[1];
  if (status) return statusFailure(Number(status), address, credential, `The repository ${shown}`);
  if (says(/HOST IDENTIFICATION HAS CHANGED|REVOKED HOST KEY/)) {
    const advice = 'If the host has a new key, check that key and then store it.';
    return new SourceError(
      'UntrustedHost',
      `The SSH host key of ${shown} is not the one in its known hosts. ${advice}`,
    );
  }
  if (says(/Host key verification failed/)) {
    const advice = 'A host on another port than 22 is listed as [HOST]:PORT.';
    return new SourceError('UntrustedHost', `The SSH host key of ${shown} is not in its known hosts. ${advice}`);
  }
  if (says(/^Load key "key"/m)) return unreadableKey(credential.url);
  if (says(/Permission denied \(|could not read Username|Authentication failed/)) {
    const { detail } = signInFailed(address, credential);
    return new SourceError(
      'AuthenticationFailed',
      credential.sshKey ? `${detail} A key must have no passphrase.` : detail,
    );
  }
  if (says(/^fatal: unable to access '\S+': .*(certificate|trust anchors|CA cert)/im))
    return untrustedCertificate(address, cause);

  const commit = /not our ref ([\da-f]+)/.exec(stderr)?.[1];
  if (commit) return missingRef(commit, address);
  if (
    says(
      /does not appear to be a git repository|is this a git repository|repository.* (not found|not exist)|could not be found/i,
    )
  ) {
    if (address.scheme === 'file') return new SourceError('NotFound', `${shown} is not a git repository.`);
    return notFound(`The repository ${shown}`, credential);
  }
  if (
    says(
      /^ssh: |unable to access|^Connection (closed|reset|timed out)|kex_exchange|RPC failed|early EOF|hung up|disconnect/m,
    )
  )
    return unreachable(address, cause);
  return new SourceError('InvalidContent', `Cannot fetch ${shown}: ${cause}.`);
}

export const missingRef = (ref: string, { shown }: Address) =>
  new SourceError('NotFound', `${shown} has no branch, tag or commit ${JSON.stringify(ref)}.`);

export const unreadableKey = (prefix: string | undefined) =>
  new SourceError(
    'AuthenticationFailed',
    `The SSH key for ${prefix} cannot be read. It must be a private key in OpenSSH's format or PEM, with no passphrase.`,
  );
