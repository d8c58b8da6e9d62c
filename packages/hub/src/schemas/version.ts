import type { JsonObject } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { compareMinors, releaseOf } from './members.ts';
import { typeTable } from '../../../apiserver/src/schemas/tables.ts';

/** What `/version` says. Charts choose their manifests by it, so it is that of the oldest member, which all must suit. */
export function versionDocument(reader: Reader): JsonObject {
  const releases = reader
    .all('memberStatuses')
    .map(({ kubernetesVersion }) => releaseOf(kubernetesVersion))
    .filter((release) => release.length > 0)
    .sort((a, b) => compareMinors(a, b) || (a[2] ?? 0) - (b[2] ?? 0));
  const release = releases[0] ?? releaseOf(typeTable().kubernetes);
  return {
    major: String(release[0]),
    minor: String(release[1]),
    gitVersion: `v${release.join('.')}+flotilla`,
    // Typed clients require these, which tell of a Go build.
    ...Object.fromEntries(
      ['gitCommit', 'gitTreeState', 'buildDate', 'goVersion', 'compiler'].map((name) => [name, '']),
    ),
    platform: `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`,
  };
}
