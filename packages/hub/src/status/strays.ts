import { compareText, keyOf, type ClusterStrays, type StatusRequest } from '@flotilla/core';
import { workKey, type Reader } from '@flotilla/store';

/** The strays on ready clusters. A stray has no template or application, so a request that names either gets none. */
export function straysIn(reader: Reader, request: StatusRequest): ClusterStrays[] | undefined {
  const { objects: named, app, namespace } = request;
  if (named || app !== undefined) return undefined;
  const all = reader.all('memberStatuses').flatMap(({ name: cluster, ready, strays }) => {
    if (!strays || ready !== 'True') return [];
    const objects = strays.objects
      .filter((ref) => (namespace ?? ref.namespace) === ref.namespace)
      .filter((ref) => !reader.get('works', workKey(cluster, keyOf(ref))));
    return objects.length > 0 ? { cluster, objects, more: Math.max(strays.count - strays.objects.length, 0) } : [];
  });
  return all.length > 0 ? all.sort((a, b) => compareText(a.cluster, b.cluster)) : undefined;
}
