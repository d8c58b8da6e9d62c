import { SourceError } from '../../source-error.ts';
import type { Resolved } from '../fetcher.ts';
import { bestVersion, isRange, isVersionTag } from '../versions.ts';

/** What a repository advertises. */
export interface Refs {
  /** By full name, and under `HEAD`. An annotated tag has the commit that it points to. */
  commits: Map<string, string>;
  defaultBranch?: string;
}

export const branches = 'refs/heads/';
export const tags = 'refs/tags/';

export const isCommit = (ref: string) => /^([\da-f]{40}|[\da-f]{64})$/i.test(ref);
export const isShortCommit = (ref: string) => /^[\da-f]{7,39}$/i.test(ref);

/** Reads the output of `git ls-remote --symref`. */
export function parseRefs(listing: string): Refs {
  const commits = new Map<string, string>();
  // A tag's own line comes before the one that ends in `^{}`.
  for (const [, commit = '', name = ''] of listing.matchAll(/^([\da-f]+)\t([^\s^]+)(?:\^\{\})?$/gm))
    commits.set(name, commit);
  return { commits, defaultBranch: /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(listing)?.[1] };
}

/**
 * Reads the refs with which a server starts git's first protocol: packets that each begin with their length, in four
 * hex digits. Gives undefined for anything else, and for a list that is cut short.
 */
export function parseAdvertisement(body: Buffer): Refs | undefined {
  const packets = [];
  for (let start = 0; start < body.length;) {
    const length = Math.max(4, Number(`0x${body.toString('latin1', start, start + 4)}`));
    if (!(start + length <= body.length)) return undefined;
    packets.push(body.toString('utf8', start + 4, (start += length)).replace(/\n$/, ''));
  }
  const [service, , first = '', ...others] = packets;
  const [firstRef = '', abilities] = first.split('\0');
  if (service !== '# service=git-upload-pack' || abilities === undefined || others.pop() !== '') return undefined;
  const { commits } = parseRefs([firstRef, ...others].map((line) => line.replace(' ', '\t')).join('\n'));
  return { commits, defaultBranch: /(?:^| )symref=HEAD:refs\/heads\/(\S+)/.exec(abilities)?.[1] };
}

/** The full names that a ref may mean: `main` is a branch or a tag, and `pull/7/head` is `refs/pull/7/head`. */
export const fullNamesOf = (ref: string) =>
  ref.startsWith('refs/') ? [ref] : [branches + ref, tags + ref, `refs/${ref}`];

/** The commit that a name or a range means, if any. A name wins, so a branch may be called `1.4.x`. */
export function chooseRef({ commits, defaultBranch }: Refs, ref: string): Omit<Resolved, 'reference'> | undefined {
  if (ref === 'HEAD') {
    const revision = commits.get(ref);
    return revision === undefined ? undefined : { revision, version: defaultBranch };
  }
  const names = fullNamesOf(ref).filter((name) => commits.has(name));
  const [revision, other] = new Set(names.map((name) => commits.get(name)));
  if (other) throw new SourceError('InvalidReference', `The ref ${ref} is ambiguous. Write ${names.join(' or ')}.`);
  if (revision) return { revision, version: ref };
  if (!isRange(ref)) return undefined;

  const tagNames = [...commits.keys()].filter((name) => name.startsWith(tags)).map((name) => name.slice(tags.length));
  const version = bestVersion(tagNames.filter(isVersionTag), ref);
  const tagged = version && commits.get(tags + version);
  return tagged ? { revision: tagged, version } : undefined;
}
