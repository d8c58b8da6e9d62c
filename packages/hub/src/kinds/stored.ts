import { kindDefinedBy, kindKey, kinds, type GroupKind, type KindInfo } from '@flotilla/core';
import type { Reader, Stored } from '@flotilla/store';

export function objectsOfKind(reader: Reader, kind: GroupKind): Stored<'objects'>[] {
  return reader.find('objects', 'kind', kindKey(kind));
}

/** The kinds that the CRDs on the hub define. */
export function kindsOfStoredCrds(reader: Reader): KindInfo[] {
  return objectsOfKind(reader, kinds.crd).flatMap(({ body }) => kindDefinedBy(body) ?? []);
}
