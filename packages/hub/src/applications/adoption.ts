import { compareText, sameRecord, type ObjectKey } from '@flotilla/core';
import { bindingOf, isTemplate, isVariantOf, wantedClusters } from '@flotilla/scheduler';
import type { Draft, Reader } from '@flotilla/store';
import { scheduleOnOverlay } from '../brake/preview.ts';

/**
 * Lets these templates take over existing objects of the same name, on the clusters that they go to now and on none that
 * comes later. A template that no policy places yet may adopt on any present member.
 * @returns The state once the draft is scheduled, which it had to work out.
 */
export function allowAdoption(draft: Draft, keys: Iterable<ObjectKey>, app: string | undefined, now: number): Reader {
  const scheduled = scheduleOnOverlay(draft, now);
  const everyMember = draft.all('members').map(({ name }) => name);
  const adoptersOf = (key: ObjectKey, variant?: string) => {
    const binding = bindingOf(scheduled.get('bindings', key), variant);
    const required = binding?.required?.map(({ cluster }) => cluster) ?? [];
    const clusters = binding?.policy === undefined ? everyMember : [...wantedClusters(binding), ...required];
    return [...new Set(clusters)].flatMap((name) => draft.get('members', name)?.id ?? []).sort(compareText);
  };
  const adopting = [...keys].flatMap((key) => {
    const object = draft.get('objects', key);
    if (!object || !isTemplate(object)) return [];
    const variants = object.variants?.map((one) =>
      isVariantOf(one.name, app) ? { ...one, adopt: adoptersOf(key, one.name) } : one,
    );
    const row = variants ? { ...object, variants } : { ...object, adopt: adoptersOf(key) };
    return sameRecord(row, object) ? [] : row;
  });
  for (const object of adopting) draft.put('objects', object);
  return scheduled;
}
