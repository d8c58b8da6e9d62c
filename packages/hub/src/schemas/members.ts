import { isKind } from '@flotilla/core';
import type { Member, Reader } from '@flotilla/store';
import type { KindVersion } from '../../../apiserver/src/schemas/definition.ts';

/** A member, with what its agent last said of it. */
export interface Source {
  member: Member;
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
export function sourcesOf(reader: Reader, kind: KindVersion): Source[] {
  return reader
    .all('discoveries')
    .filter(({ kinds }) => kinds.some((info) => isKind(info, kind) && info.versions.includes(kind.version)))
    .flatMap(({ hash }) => reader.find('memberStatuses', 'kindsHash', hash))
    .flatMap(({ name, ready, kubernetesVersion }) => {
      const member = reader.get('members', name);
      return member ? { member, isReady: ready === 'True', release: releaseOf(kubernetesVersion) } : [];
    })
    .sort((a, b) => compareMinors(b.release, a.release));
}
