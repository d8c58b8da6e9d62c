import { qualifiedName, someOf, type KindInfo, type LiveList } from '@flotilla/core';
import { table } from './print.ts';

type Item = LiveList['items'][number];

export function liveName(kind: KindInfo, { name }: Item): string {
  return qualifiedName(kind, { metadata: { name } });
}

/** Clusters of different versions may return different columns, so the table has the union of them. */
export function liveTable(items: readonly Item[], withNamespace: boolean, nameOf = ({ name }: Item) => name): string[] {
  const headings = new Set(['CLUSTER', ...(withNamespace ? ['NAMESPACE'] : [])]);
  for (const { cells = {} } of items) for (const heading of Object.keys(cells)) headings.add(heading);
  const rows = items.map((item) => {
    const own = { CLUSTER: item.cluster, NAMESPACE: item.namespace, NAME: nameOf(item) };
    const cells = new Map([...Object.entries(item.cells ?? {}), ...Object.entries(own)]);
    return [...headings].map((heading) => cells.get(heading) || '-');
  });
  return table([[...headings], ...rows]);
}

/** One line for each reason, with the clusters that gave it. */
export function reasonLines(notes: LiveList['unanswered']): string[] {
  const clusters = new Map<string, Set<string>>();
  for (const { cluster, reason } of notes) clusters.set(reason, (clusters.get(reason) ?? new Set()).add(cluster));
  return [...clusters].map(([reason, names]) => `${someOf([...names], 20)}: ${reason}`);
}
