import { compareText, sameJson, type ObjectKey } from '@flotilla/core';
import { isTemplate, schedule, wantedClusters } from '@flotilla/scheduler';
import { Draft } from '@flotilla/store';

/**
 * Lets these templates take over existing objects of the same name, on the clusters that they go to now and on none that
 * comes later. A template that no policy places yet may adopt on any present member.
 */
export function allowAdoption(draft: Draft, keys: Iterable<ObjectKey>, now: number): void {
  const outlook = new Draft(draft);
  schedule(outlook, draft.changes(), { now });
  const everyMember = draft.all('members').map(({ name }) => name);
  const adopting = [...keys].flatMap((key) => {
    const [object, binding] = [draft.get('objects', key), outlook.get('bindings', key)];
    if (!object || !isTemplate(object)) return [];
    const required = binding?.required?.map(({ cluster }) => cluster) ?? [];
    const clusters = binding?.policy === undefined ? everyMember : [...wantedClusters(binding), ...required];
    const adopt = [...new Set(clusters)].flatMap((name) => draft.get('members', name)?.id ?? []).sort(compareText);
    return sameJson(adopt, object.adopt) ? [] : { ...object, adopt };
  });
  for (const object of adopting) draft.put('objects', object);
}
