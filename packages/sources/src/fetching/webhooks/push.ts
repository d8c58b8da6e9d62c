import { stringAt, tryParseJson, type Json } from '@flotilla/core';
import { parseAddress, withoutDotGit } from '../access/address.ts';
import { branches, fullNamesOf, tags } from '../git/refs.ts';
import { isRange, isVersionTag, satisfies } from '../versions.ts';
import { headerOf, isSigned, type Delivery } from './signature.ts';

/** A ref that was pushed or deleted. It only says what to resolve again: the repository has the truth. */
export interface Push {
  /** The repository's spellings. */
  urls: string[];
  /** In full, such as `refs/heads/main`. */
  ref: string;
  defaultBranch?: string;
}

export type Webhook =
  | { type: 'push'; push: Push }
  /** Signed, but of another event, such as the ping of a new hook. */
  | { type: 'ignored' }
  | { type: 'unsigned' }
  | { type: 'malformed' };

/** Gitea sends GitHub's headers beside its own. */
const eventHeaders = ['x-gitea-event', 'x-github-event', 'x-gitlab-event'];
const pushEvents = ['push', 'create', 'delete', 'Push Hook', 'Tag Push Hook', 'System Hook'];
const urlFields = ['clone_url', 'ssh_url', 'html_url', 'git_http_url', 'git_ssh_url', 'web_url'];

/** Reads a delivery from GitHub, GitLab or Gitea. Its body is parsed only if it is signed with the secret. */
export function readWebhook(delivery: Delivery, secret: string, now: number): Webhook {
  if (!isSigned(delivery, secret, now)) return { type: 'unsigned' };
  const event = eventHeaders.map((name) => headerOf(delivery, name)).find(Boolean);
  if (event === undefined) return { type: 'malformed' };
  if (!pushEvents.includes(event)) return { type: 'ignored' };

  const payload = payloadOf(delivery);
  if (event === 'System Hook' && !/^(tag_)?push$/.test(stringAt(payload, 'event_name') ?? ''))
    return { type: 'ignored' };
  const fieldOf = (name: string) => stringAt(payload, 'repository', name) ?? stringAt(payload, 'project', name);
  const urls = urlFields.flatMap((name) => fieldOf(name) ?? []);
  const ref = refIn(payload);
  if (!ref || urls.length === 0) return { type: 'malformed' };
  return { type: 'push', push: { urls, ref, defaultBranch: fieldOf('default_branch') } };
}

/** A hook may be set to send a form, which is GitHub's default. */
function payloadOf({ body }: Delivery): Json | undefined {
  const text = new TextDecoder().decode(body);
  return tryParseJson(text) ?? tryParseJson(new URLSearchParams(text).get('payload') ?? '');
}

/** The events `create` and `delete` give a short name and its type. */
function refIn(payload: Json | undefined): string | undefined {
  const ref = stringAt(payload, 'ref');
  if (!ref || ref.startsWith('refs/')) return ref;
  return (stringAt(payload, 'ref_type') === 'tag' ? tags : branches) + ref;
}

/**
 * Equal for a repository's HTTPS and SSH URLs: it has no scheme, user, port, `.git` or upper case. Two repositories
 * could share one, so it tells what to poll, and never what to trust. It is undefined for a URL that is not valid.
 */
export function repositoryKey(url: string): string | undefined {
  try {
    const { host, segments } = parseAddress(url);
    // GitHub and GitLab serve SSH on port 443 under these names.
    const name = host.replace(/:\d+$/, '').replace(/^(www|ssh|altssh)\./, '');
    return withoutDotGit([name, ...segments].join('/').toLowerCase());
  } catch {
    return undefined;
  }
}

/** Whether a push may have changed what this URL and ref resolve to. */
export function pushAffects(push: Push, source: { url: string; ref?: string }): boolean {
  const key = repositoryKey(source.url);
  if (key === undefined || !push.urls.some((url) => repositoryKey(url) === key)) return false;
  const ref = source.ref?.trim() || 'HEAD';
  if (ref === 'HEAD')
    return push.defaultBranch ? push.ref === branches + push.defaultBranch : push.ref.startsWith(branches);
  if (fullNamesOf(ref).includes(push.ref)) return true;
  const tag = push.ref.startsWith(tags) ? push.ref.slice(tags.length) : '';
  return isVersionTag(tag) && isRange(ref) && satisfies(tag, ref);
}
