import {
  cached,
  compareText,
  groupKindOf,
  isBuiltInGroup,
  isKind,
  kindDefinedBy,
  kindKey,
  kinds,
  splitApiVersion,
} from '@flotilla/core';
import type { GroupKind, KindInfo, Resource, ScaleInfo } from '@flotilla/core';
import type { Reader } from '@flotilla/store';

/** Rows never change in place, so each is parsed once. */
const cache = new WeakMap<object, KindInfo[]>();

/** Whether the kind is built in, defined by a CRD on the hub, or served by any member. */
export function isKnownKind(reader: Reader, template: Resource): boolean {
  const kind = groupKindOf(template);
  return (
    isBuiltInGroup(kind.group) ||
    definedOnHub(reader, kind).some((info) => isKind(info, kind)) ||
    reader.all('discoveries').some((row) => row.kinds.some((info) => isKind(info, kind)))
  );
}

function definedOnHub(reader: Reader, { group }: GroupKind): KindInfo[] {
  return reader
    .find('objects', 'kind', kindKey(kinds.crd))
    .filter(({ body }) => body.metadata.name.endsWith(group))
    .flatMap(({ body }) => cached(cache, body, () => [kindDefinedBy(body) ?? []].flat()));
}

/** Where a custom resource keeps its replicas. A CRD on the hub takes precedence over the members' discovery. */
export function scaleOf(reader: Reader, template: Resource): ScaleInfo | undefined {
  const kind = groupKindOf(template);
  if (isBuiltInGroup(kind.group)) return undefined;
  const { version } = splitApiVersion(template.apiVersion);
  const defines = (info: KindInfo) => isKind(info, kind) && info.versions.includes(version);
  const onMembers = () =>
    reader
      .all('discoveries')
      .sort((a, b) => compareText(a.hash, b.hash))
      .flatMap((row) => cached(cache, row, () => row.kinds.filter(({ scales }) => scales)));
  const info = definedOnHub(reader, kind).find(defines) ?? onMembers().find(defines);
  return info?.scales?.find((scale) => scale.version === version);
}
