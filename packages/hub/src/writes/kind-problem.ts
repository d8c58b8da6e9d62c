import { isHubGroup, joinApiVersion, splitApiVersion, stringAt, type Json, type Problem } from '@flotilla/core';
import type { KindRegistry } from '../kinds/registry.ts';

/** Why an object of this kind and version cannot be stored. An unknown custom kind can: its CRD may come later. */
export function kindProblem(value: Json, kinds: KindRegistry): Problem | undefined {
  const [apiVersion, kind] = [stringAt(value, 'apiVersion'), stringAt(value, 'kind')];
  if (!apiVersion || !kind) return undefined;
  const { group, version } = splitApiVersion(apiVersion);
  const refuse = (field: string, message: string) => ({ path: [field], message });

  if (group === 'kustomize.config.k8s.io') return refuse('kind', 'is input for kustomize; pass its folder with -k');
  if (kinds.isReadOnly({ group, kind })) return refuse('kind', 'is read-only; the hub writes these itself');
  // The group of a custom kind always has a dot.
  const isClosed = !kinds.isExtensible(group) || !group.includes('.');
  if (!isClosed || kinds.find({ group, kind }, version)) return undefined;

  const namesake =
    kinds.find({ group, kind }) ?? kinds.all().find((info) => info.kind.toLowerCase() === kind.toLowerCase());
  if (namesake) {
    const right = `apiVersion: ${joinApiVersion(namesake.group, namesake.versions[0] ?? '')} and kind: ${namesake.kind}`;
    return refuse(namesake.kind === kind ? 'apiVersion' : 'kind', `${apiVersion} has no ${kind}; use ${right}`);
  }
  return refuse(
    'kind',
    isHubGroup(group) ? `${kind} is not supported yet` : `${apiVersion} has no ${kind}; check its spelling`,
  );
}
