import { compareText } from '@flotilla/core';
import type { ObjectKey, SuspensionRequest, SuspensionScope } from '@flotilla/core';
import { isWorkOf } from '@flotilla/scheduler';
import type { Reader, Work } from '@flotilla/store';
import { requireApplication } from '../../applications/known.ts';
import { requireMember } from '../../clusters/join.ts';
import { templatesNamedBy } from '../../status/fleet-status.ts';
import { readiness } from '../../status/readiness.ts';

export function scopeOf({ app, cluster }: SuspensionRequest): SuspensionScope {
  if (app !== undefined) return { scope: 'application', name: app };
  return cluster === undefined ? { scope: 'all', name: '' } : { scope: 'cluster', name: cluster };
}

/** The templates that the scope may affect. A deleted template stays in its applications until it has left the members. */
export function templatesIn(reader: Reader, { scope, name }: SuspensionScope): ObjectKey[] {
  return templatesNamedBy(reader, scope === 'application' ? { app: name } : {});
}

export function worksIn(reader: Reader, scope: SuspensionScope): Work[] {
  return templatesIn(reader, scope)
    .flatMap((key) => reader.find('works', 'template', key))
    .filter((work) => scope.scope !== 'application' || isWorkOf(work, scope.name))
    .filter(({ cluster }) => scope.scope !== 'cluster' || cluster === scope.name)
    .sort((a, b) => compareText(a.template, b.template) || compareText(a.cluster, b.cluster));
}

export function requireKnown(reader: Reader, { scope, name }: SuspensionScope): void {
  if (scope === 'cluster') requireMember(reader, name);
  if (scope === 'application') requireApplication(reader, name);
}

/** The clusters of these Works, each once. */
export function clustersOf(reader: Reader, works: readonly Work[]): { ready: string[]; unreachable: string[] } {
  const clusters = [...new Set(works.map(({ cluster }) => cluster))].sort(compareText);
  const isReady = (cluster: string) => readiness(reader, cluster).ready === 'True';
  return { ready: clusters.filter(isReady), unreachable: clusters.filter((cluster) => !isReady(cluster)) };
}
