import { isKind, kinds, stringAt, type GroupKind, type JsonObject } from '@flotilla/core';

/**
 * The Service fields that an API server copies from the old object when an update omits them, with the values that a
 * new Service would not get. Addresses and node ports are copied too, but any value is fine for those.
 */
const sticky = [
  { key: 'clusterIP', values: ['None'] },
  { key: 'ipFamilyPolicy', values: ['PreferDualStack', 'RequireDualStack'] },
];

/**
 * The fields that the template no longer sets, and that the member still has.
 * @param before The manifests that were applied earlier.
 * @param known The fields that the last call returned.
 */
export function carriedOver(
  kind: GroupKind,
  { desired, before, live }: { desired: JsonObject; before: readonly JsonObject[]; live: JsonObject },
  known: readonly string[],
): string[] {
  if (!isKind(kind, kinds.service)) return [];
  return sticky.flatMap(({ key, values }) => {
    const [field, actual] = [`spec.${key}`, stringAt(live, 'spec', key) ?? ''];
    const wasOurs = known.includes(field) || before.some((manifest) => stringAt(manifest, 'spec', key) === actual);
    const isStillNamed = stringAt(desired, 'spec', key) || stringAt(desired, 'spec', `${key}s`, 0);
    return wasOurs && values.includes(actual) && !isStillNamed ? field : [];
  });
}
