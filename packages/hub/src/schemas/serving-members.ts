import { typeTable, type KindVersion } from '@flotilla/apiserver';
import { isKind } from '@flotilla/core';
import type { Member, Reader } from '@flotilla/store';

export interface ServingMember {
  row: Member;
  isReady: boolean;
  /** Major, minor and patch. */
  release: number[];
}

export function releaseOf(gitVersion = ''): number[] {
  return /^v(\d{1,4})\.(\d{1,4})\.(\d{1,4})/.exec(gitVersion)?.slice(1).map(Number) ?? [];
}

/** Fields come with a minor version, so the patch does not count. */
export function compareMinors([major = 0, minor = 0]: number[], [otherMajor = 0, otherMinor = 0]: number[]): number {
  return major - otherMajor || minor - otherMinor;
}

/** The members that serve this version of a kind, the newest first. */
export function membersServing(reader: Reader, kind: KindVersion): ServingMember[] {
  return reader
    .all('discoveries')
    .filter(({ kinds }) => kinds.some((info) => isKind(info, kind) && info.versions.includes(kind.version)))
    .flatMap(({ hash }) => reader.find('memberStatuses', 'kindsHash', hash))
    .flatMap(({ name, ready, kubernetesVersion }) => {
      const row = reader.get('members', name);
      return row ? { row, isReady: ready === 'True', release: releaseOf(kubernetesVersion) } : [];
    })
    .sort((a, b) => compareMinors(b.release, a.release));
}

/** The version that `/version` reports. Charts choose their manifests by it, and those must suit even the oldest member. */
export function oldestRelease(reader: Reader): number[] {
  const releases = reader
    .all('memberStatuses')
    .map(({ kubernetesVersion }) => releaseOf(kubernetesVersion))
    .filter((release) => release.length > 0)
    .sort((a, b) => compareMinors(a, b) || (a[2] ?? 0) - (b[2] ?? 0));
  return releases[0] ?? releaseOf(typeTable().kubernetes);
}
