import { count } from '@flotilla/core';

export function describeCredentials(tokens: number, clusters: number): string {
  const parts = [
    tokens > 0 && count(tokens, 'token'),
    clusters > 0 && `the agents of ${count(clusters, 'pull cluster')}`,
  ];
  return parts.filter(Boolean).join(' and ');
}
