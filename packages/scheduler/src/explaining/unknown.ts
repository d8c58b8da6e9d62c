import { compareText, count, describeKey, describeRef, isKind, refOfKey, someOf, typoDistance } from '@flotilla/core';
import type { ObjectKey } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { workloadsNaming } from './dependencies.ts';

export function describeUnknown(reader: Reader, key: ObjectKey): string {
  const sought = refOfKey(key);
  const all = reader
    .all('objects')
    .map((object) => object.key)
    .sort(compareText)
    .map(refOfKey);
  const elsewhere = all.filter((ref) => isKind(ref, sought) && ref.name === sought.name).map((ref) => ref.namespace);
  const beside = all.filter(({ namespace }) => namespace === sought.namespace);
  const misspelt = beside.filter((ref) => isKind(ref, sought) && typoDistance(sought.name, ref.name) !== undefined);
  const alike = [...misspelt, ...beside.filter(({ name }) => name === sought.name)].map(describeRef);
  const users = workloadsNaming(reader, key).map(describeRef);
  const orphans = reader.find('bindings', 'policy', key).map(({ template }) => describeKey(template));
  return [
    `The hub has no ${describeKey(key)}.`,
    elsewhere.length > 0 && `That name is in the namespace ${someOf(elsewhere, 5)}: add -n ${elsewhere[0]}.`,
    alike.length > 0 && `Did you mean ${someOf(alike)}?`,
    users.length > 0 && `It is named by ${someOf(users)}.`,
    orphans.length > 0 && `It left ${count(orphans.length, 'object')} orphaned: ${someOf(orphans)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
