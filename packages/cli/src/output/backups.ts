import { count, describeRef, someOf, type BackupHeader, type RestoreResult } from '@flotilla/core';

export function describeBackup({ objects, works, clusters }: BackupHeader): string {
  return `${count(objects, 'object')}, ${count(works, 'Work')} and ${count(clusters, 'cluster')}`;
}

export function forgottenLines({ forgotten: { objects, clusters } }: RestoreResult): string[] {
  return [
    objects.length > 0 &&
      `The backup lacks ${someOf(objects.map(describeRef), 10)}. Any copies stay on the clusters, unmanaged.`,
    clusters.length > 0 && `The backup lacks ${someOf(clusters, 10)}, which must join again. Nothing is removed there.`,
  ].filter((line) => line !== false);
}

export function describeCredentials(tokens: number, clusters: number): string {
  const parts = [
    tokens > 0 && count(tokens, 'token'),
    clusters > 0 && `the agents of ${count(clusters, 'pull cluster')}`,
  ];
  return parts.filter(Boolean).join(' and ');
}
