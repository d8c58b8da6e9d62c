import { SourceError } from '../../source-error.ts';
import { parseAddress } from '../access/address.ts';

/** Takes a `:TAG` or `@DIGEST` off the end of a URL, where `docker pull` has it. With both, the digest counts. */
export function splitRef(url: string, given: string | undefined): { url: string; ref: string | undefined } {
  const { shown } = parseAddress(url);
  const [, repository = shown, tag, digest] = /^(\w+:\/\/[^/]*\/[^:@]*)(?::([^@]*))?(?:@(.*))?$/.exec(shown) ?? [];
  const inUrl = digest ?? tag;
  if (given && inUrl && given !== digest && given !== tag)
    throw new SourceError('InvalidReference', `${shown} names another version than ${given}. Keep only one of them.`);
  return { url: repository, ref: inUrl || given };
}
