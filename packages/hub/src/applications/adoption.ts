import { compareText, sameRecord, type ObjectKey } from '@flotilla/core';
import { isTemplate, wantedClusters } from '@flotilla/scheduler';
import type { Draft, Reader } from '@flotilla/store';
import { scheduleOnOverlay } from '../brake/preview.ts';

/**
 * Lets these templates take over existing objects of the same name, on the clusters that they go to now and on none that
 * comes later. A template that no policy places yet may adopt on any present member.
 * @returns The state once the draft is scheduled, which it had to work out.
 */
export function allowAdoption(draft: Draft, keys: Iterable<ObjectKey>, now: number): Reader {
  const scheduled = scheduleOnOverlay(draft, now);
  const everyMember = draft.all('members').map(({ name }) => name);
  const adopting = [...keys].flatMap((key) => {
    const [object, binding] = [draft.get('objects', key), scheduled.get('bindings', key)];
    if (!object || !isTemplate(object)) return [];
    const required = binding?.required?.map(({ cluster }) => cluster) ?? [];
    const clusters = binding?.policy === undefined ? everyMember : [...wantedClusters(binding), ...required];
    const adopt = [...new Set(clusters)].flatMap((name) => draft.get('members', name)?.id ?? []).sort(compareText);
    return sameRecord(adopt, object.adopt) ? [] : { ...object, adopt };
  });
  for (const object of adopting) draft.put('objects', object);
  return scheduled;
}
