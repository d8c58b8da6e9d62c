import type { SuspensionStatus } from '../api/suspensions.ts';
import type { KindInfo } from '../kinds/kind.ts';
import { hubKinds, isTemplateKind } from '../kinds/well-known.ts';
import { isKind, type GroupKind } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import { builtInLayouts } from './built-in.ts';
import { created, labels, named, type Columns, type Layout } from './cells.ts';
import { clusterLayout, hubLayouts } from './hub-kinds.ts';

export interface Listing {
  allNamespaces: boolean;
  wide: boolean;
  withKind: boolean;
  suspensions: readonly SuspensionStatus[];
}

/** `deployment.apps/web` */
export function qualifiedName({ kind, group }: KindInfo, { metadata }: Pick<Resource, 'metadata'>): string {
  return `${[kind.toLowerCase(), group].filter(Boolean).join('.')}/${metadata.name}`;
}

/** What `flotilla get` and the hub's tables for kubectl both show of a kind. */
export function layoutOf(kind: GroupKind, suspensions: readonly SuspensionStatus[]): Layout {
  if (isKind(kind, hubKinds.cluster)) return clusterLayout(suspensions);
  const own = isTemplateKind(kind) ? builtInLayouts.get(`${kind.kind}.${kind.group}`) : hubLayouts.get(kind.kind);
  return own ?? { usual: { ...named, ...created } };
}

export function columnsFor(kind: KindInfo, { allNamespaces, wide, withKind, suspensions }: Listing): Columns {
  const layout = layoutOf(kind, suspensions);
  const namespace: Columns =
    allNamespaces && kind.namespaced && 'NAME' in layout.usual
      ? { NAMESPACE: ({ metadata }) => metadata.namespace }
      : {};
  const columns: Columns = { ...namespace, ...layout.usual, ...(wide && { ...layout.wide, ...named, LABELS: labels }) };
  return withKind && 'NAME' in columns ? { ...columns, NAME: (object) => qualifiedName(kind, object) } : columns;
}
