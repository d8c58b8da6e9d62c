import type { KindInfo } from '../kinds/kind.ts';
import type { GroupKind } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import { builtInLayouts } from './built-in.ts';
import { created, labels, named, type Columns, type Layout } from './cells.ts';

export interface Listing {
  allNamespaces: boolean;
  wide: boolean;
  withKind: boolean;
}

/** `deployment.apps/web` */
export function qualifiedName({ kind, group }: KindInfo, { metadata }: Pick<Resource, 'metadata'>): string {
  return `${[kind.toLowerCase(), group].filter(Boolean).join('.')}/${metadata.name}`;
}

/** The columns that `flotilla get` and kubectl both show of a template. The hub's own kinds have theirs in their descriptors. */
export function builtInLayoutOf({ kind, group }: GroupKind): Layout {
  return builtInLayouts[`${kind}.${group}`] ?? { usual: { ...named, ...created } };
}

export function columnsFor(kind: KindInfo, layout: Layout, { allNamespaces, wide, withKind }: Listing): Columns {
  const namespace: Columns =
    allNamespaces && kind.namespaced && 'NAME' in layout.usual
      ? { NAMESPACE: ({ metadata }) => metadata.namespace }
      : {};
  const columns: Columns = { ...namespace, ...layout.usual, ...(wide && { ...layout.wide, ...named, LABELS: labels }) };
  return withKind && 'NAME' in columns ? { ...columns, NAME: (object) => qualifiedName(kind, object) } : columns;
}
