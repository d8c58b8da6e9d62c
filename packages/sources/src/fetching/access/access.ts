import { createHash } from 'node:crypto';
import { SourceError } from '../../source-error.ts';
import type { Address } from './address.ts';
import { credentialFor, type Credential } from './credentials.ts';

/** What one caller may fetch, and with which logins. */
export interface Access {
  credentials?: readonly Credential[];
  /**
   * Asked before any URL is used: a source, a redirect, a chart's download, a submodule, or a token service that is not
   * the registry's own. The URL is normalised and has no query. Default: all are allowed.
   */
  allowsUrl?: (url: string) => boolean;
  /** Whether `file://` and absolute paths may be read. Default: false. */
  allowsLocal?: boolean;
}

export function refusalOf(access: Access, { scheme, shown }: Address): SourceError | undefined {
  if (scheme === 'file' && !access.allowsLocal)
    return new SourceError('NotAllowed', `${shown} is on the hub's own disk, which only an admin's source may read.`);
  if (access.allowsUrl?.(shown) === false)
    return new SourceError('NotAllowed', `${shown} is not among the URLs that this source may use.`);
  return undefined;
}

/** Equal for two callers only if both would show the same logins to, and trust the same keys of, each of these URLs. */
export function fingerprintOf({ credentials = [] }: Access, urls: readonly string[]): string {
  const used = urls.map((url) => credentialFor(credentials, url));
  return createHash('sha256').update(JSON.stringify(used)).digest('hex');
}
