import { isEvent, isTemplateKind, keyOf, layoutOf, refOf, someOf } from '@flotilla/core';
import type { Cell, JsonObject, KindInfo, Layout, Resource } from '@flotilla/core';
import { wantedClusters } from '@flotilla/scheduler';
import { workKey, type Catalog } from '@flotilla/store';
import { readiness } from '../../../hub/src/status/readiness.ts';
import { suspensionsInForce } from '../../../hub/src/status/suspensions.ts';
import { workStatus } from '../../../hub/src/status/work-state.ts';
import { printerColumns } from './printer-columns.ts';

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

/** The columns of a kind, and the cells of its objects, as a Table has them. kubectl shows priority 1 with `-o wide`. */
export function tableOf(catalog: Catalog, kind: KindInfo, version: string) {
  const reader = catalog.current;
  const own = printerColumns(reader, kind, version) ?? layoutOf(kind, suspensionsInForce(reader));
  const placement = isTemplateKind(kind) ? placementColumns(catalog) : undefined;
  const name: Cell = ({ metadata }) => metadata.name;
  const usual = { ...(!isEvent(kind) && { NAME: name }), ...own.usual, ...placement?.usual };
  const columns = Object.entries({ ...usual, ...own.wide, ...placement?.wide, NAME: name });
  return {
    columnDefinitions: columns.map(([heading]): JsonObject => ({
      name: heading.charAt(0) + heading.slice(1).toLowerCase(),
      type: 'string',
      format: heading === 'NAME' ? 'name' : '',
      description: '',
      priority: Object.hasOwn(usual, heading) ? 0 : 1,
    })),
    cellsOf: (object: Resource) => columns.map(([, cell]) => cell(object) || '<none>'),
  };
}
