import { posix } from 'node:path';
import type { Address } from '../access/address.ts';
import type { Gap } from '../fetcher.ts';

/** A commit's pointer to a commit of another repository. */
export interface Gitlink {
  path: string;
  commit: string;
}

export interface Submodule extends Gitlink {
  url: string;
}

/** @param config What `git config --null --list` prints for .gitmodules. */
export function parseSubmodules(gitlinks: Gitlink[], config: string): { submodules: Submodule[]; gaps: Gap[] } {
  const settings = new Map<string, string>();
  const sectionOf = new Map<string, string>();
  for (const item of config.split('\0')) {
    const [key = '', value = ''] = item.split('\n');
    settings.set(key, value);
    if (/^submodule\..*\.path$/.test(key)) sectionOf.set(value.replace(/\/$/, ''), key.slice(0, -'.path'.length));
  }

  const found: ReturnType<typeof parseSubmodules> = { submodules: [], gaps: [] };
  for (const { path, commit } of gitlinks) {
    const setting = (name: string) => settings.get(`${sectionOf.get(path)}.${name}`);
    const url = setting('url');
    if (!url) found.gaps.push({ path, message: 'This submodule has no URL in .gitmodules.' });
    else if (setting('update') === 'none')
      found.gaps.push({ path, message: 'This submodule is not fetched, since it has `update = none`.' });
    else found.submodules.push({ path, commit, url });
  }
  return found;
}

/** A URL that starts with `./` or `../` is relative to the repository, as if that were a folder. */
export function submoduleUrl(url: string, parent: Address): string {
  if (!/^\.\.?\//.test(url)) return url;
  const [, start = '', path = ''] = /^(\w+:\/\/[^/]*|[^/]*:)(.*)$/.exec(parent.url) ?? [];
  return start + posix.join(path, url);
}
