import { SourceError } from '../../source-error.ts';
import type { Address } from './address.ts';
import type { Credential } from './credentials.ts';

type Login = Partial<Credential>;

export const unreachable = ({ shown }: Address, cause: string) =>
  new SourceError('Unreachable', `Cannot reach ${shown}: ${cause.replace(/\.$/, '')}.`);

export const untrustedCertificate = ({ shown }: Address, cause: string) =>
  new SourceError(
    'UntrustedHost',
    `The certificate of ${shown} is not trusted: ${cause.replace(/\.$/, '')}. ` +
      'If its authority is your own, store that as the CA bundle of a credential for this URL.',
  );

export const signInFailed = ({ shown }: Address, login: Login) =>
  new SourceError(
    'AuthenticationFailed',
    login.url
      ? `${shown} refused the credential for ${login.url}. It is wrong, has expired, or may not read this.`
      : `${shown} needs a login, and no credential has a prefix that covers it.`,
  );

/** A forge answers "not found" for what is private, too. */
export const notFound = (what: string, login: Login) =>
  new SourceError(
    'NotFound',
    `${what} does not exist, or ${login.url ? `the credential for ${login.url} may not read it` : 'needs a credential'}.`,
  );

/** The error for an HTTP status that is not a success. */
export function statusFailure(status: number, address: Address, login: Login, what = address.shown): SourceError {
  if (status === 401 || status === 403) return signInFailed(address, login);
  if (status === 429) return unreachable(address, 'the server limits the rate of requests (HTTP 429)');
  if (status >= 400 && status < 500 && status !== 407 && status !== 408) return notFound(what, login);
  return unreachable(address, `the server answered HTTP ${status}`);
}
