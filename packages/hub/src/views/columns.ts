import { printerColumns } from '@flotilla/apiserver';
import { builtInLayoutOf, keyOf, kinds, refOf, someOf } from '@flotilla/core';
import type { Cell, KindInfo, Layout, Resource } from '@flotilla/core';
import type { Catalog } from '@flotilla/store';
import { descriptorOf } from '../kinds/index.ts';
import { sizeOfSet } from '../status/cluster-sets.ts';
import { readiness } from '../status/readiness.ts';
import { countCopies, type Group } from '../status/template-totals.ts';
import { totalsOf } from '../status/totals.ts';
import { workStatus } from '../status/work-state.ts';

/** On how many of its clusters a template is healthy, and which those are. */
function placementColumns(catalog: Catalog): Layout {
  const placed = (object: Resource) => {
    const key = keyOf(refOf(object));
    const isBound = catalog.current.get('bindings', key)?.templateUid === object.metadata.uid;
    return isBound ? totalsOf(catalog.current).of(key) : undefined;
  };
  const healthy: Cell = (object) => {
    const totals = placed(object);
    if (!totals || totals.wanted === 0n) return undefined;
    const isHealthy = ({ first }: Group) => {
      const work = totals.workOn(first);
      return work && workStatus(work, readiness(catalog.current, first)).health?.status === 'Healthy';
    };
    return `${countCopies(totals.wantedGroups.filter(isHealthy))}/${sizeOfSet(totals.wanted)}`;
  };
  const placedOn: Cell = (object) => {
    const wanted = placed(object)?.wanted ?? 0n;
    return someOf(totalsOf(catalog.current).index.namesIn(wanted, 5), 5, sizeOfSet(wanted));
  };
  return { usual: { 'HEALTHY-CLUSTERS': healthy }, wide: { 'PLACED-ON': placedOn } };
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
