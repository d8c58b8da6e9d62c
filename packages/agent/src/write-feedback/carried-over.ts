import { isKind, kinds, stringAt, type GroupKind, type JsonObject } from '@flotilla/core';

/**
 * The fields of a Service that an API server copies from the old object when an update leaves them out, with the
 * values that a new Service would not get. An address or a node port is kept too, but any would do for those.
 */
const sticky = [
  { key: 'clusterIP', values: ['None'] },
  { key: 'ipFamilyPolicy', values: ['PreferDualStack', 'RequireDualStack'] },
];

/**
 * The fields that the template has dropped, and that the member goes on holding.
 * @param before What Flotilla had put there: the manifests that were applied earlier.
 * @param known The fields that the last call gave.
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
