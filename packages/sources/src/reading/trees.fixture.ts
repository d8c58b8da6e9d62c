import { mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findProgram, folderWith } from '../programs/programs.fixture.ts';
import { SourceError } from '../source-error.ts';

export const repositoryUrl = 'https://git.example.com/acme/deploy.git';

export const linkTo = (target) => ({ target });

/** A fetched tree with these files and links in it. */
export function treeWith(entries, { url = repositoryUrl, ...rest } = {}) {
  const isLink = ([, content]) => content.target !== undefined;
  const folder = realpathSync(folderWith(Object.fromEntries(Object.entries(entries).filter((one) => !isLink(one)))));
  for (const [name, { target }] of Object.entries(entries).filter(isLink)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(target, join(folder, name));
  }
  return { reference: { type: 'git', url }, revision: `revision of ${url}`, folder, gaps: [], ...rest };
}

/** The fetcher is simulated: it gives the trees in `remotes`, by URL, and lists in `asked` what it was asked for. */
export function contextWith({ remotes = {}, ...rest } = {}) {
  const asked = [];
  async function fetch(reference) {
    asked.push(reference);
    const entries = remotes[reference.url];
    if (!entries) throw new SourceError('NotFound', `${reference.url} does not exist.`);
    return treeWith(entries, { url: reference.url, reference });
  }
  const signal = new AbortController().signal;
  return { fetcher: { fetch }, findProgram, ageKeys: () => [], redact: false, signal, asked, ...rest };
}

export const configMap = (name, value = 'a') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  key: ${value}\n`;

/** `Reason: message` of the SourceError that the promise rejects with. */
export async function failureOf(promise) {
  const error = await promise.then(
    () => new Error('It succeeded'),
    (thrown) => thrown,
  );
  if (!(error instanceof SourceError)) throw error;
  return `${error.reason}: ${error.message}`;
}
