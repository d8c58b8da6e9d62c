import { printerColumns } from '@flotilla/apiserver';
import { builtInLayoutOf, keyOf, kinds, refOf, someOf } from '@flotilla/core';
import type { Cell, KindInfo, Layout, Resource } from '@flotilla/core';
import { wantedClusters } from '@flotilla/scheduler';
import { workKey, type Catalog } from '@flotilla/store';
import { descriptorOf } from '../kinds/index.ts';
import { readiness } from '../status/readiness.ts';
import { workStatus } from '../status/work-state.ts';

/** On how many of its clusters a template is healthy, and which those are. */
function placementColumns(catalog: Catalog): Layout {
  const placed = (object: Resource) => {
    const key = keyOf(refOf(object));
    const binding = catalog.current.get('bindings', key);
    return { key, clusters: binding && binding.templateUid === object.metadata.uid ? wantedClusters(binding) : [] };
  };
  const healthy: Cell = (object) => {
    const { key, clusters } = placed(object);
    const isHealthy = (cluster: string) => {
      const work = catalog.current.get('works', workKey(cluster, key));
      return work && workStatus(work, readiness(catalog.current, cluster)).health?.status === 'Healthy';
    };
    return clusters.length === 0 ? undefined : `${clusters.filter(isHealthy).length}/${clusters.length}`;
  };
  return {
    usual: { 'HEALTHY-CLUSTERS': healthy },
    wide: { 'PLACED-ON': (object) => someOf(placed(object).clusters, 5) },
  };
}

/** The columns that `kubectl get` shows of a kind. */
export function columnsOf(catalog: Catalog, kind: KindInfo, version: string): Layout {
  const own = descriptorOf(kind)?.columns;
  if (own) return own;
  const crdKey = keyOf({ ...kinds.crd, namespace: '', name: `${kind.plural}.${kind.group}` });
  const crd = catalog.current.get('objects', crdKey);
  const { usual, wide } = printerColumns(crd?.body, version) ?? builtInLayoutOf(kind);
  const placement = placementColumns(catalog);
  return { usual: { ...usual, ...placement.usual }, wide: { ...wide, ...placement.wide } };
}
