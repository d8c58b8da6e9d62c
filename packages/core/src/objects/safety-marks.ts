import { stringAt, type Json } from '../json/value.ts';
import { resourcePolicyAnnotation } from './helm.ts';
import { protectAnnotation } from './marks.ts';

/**
 * - `keep`: never delete the object from a member.
 * - `confirm`: the deletion brake holds the object's indirect removal.
 * - `createOnly`: create the object, and never update it.
 * - `handsOff`: never write or delete the object.
 */
type Effect = 'keep' | 'confirm' | 'createOnly' | 'handsOff';

/** A label or an annotation. Without `value`, any value matches. */
interface SafetyMark {
  key: string;
  value?: string;
  effect: Effect;
}

const argo = 'argocd.argoproj.io';
const flux = 'kustomize.toolkit.fluxcd.io';
const kapp = 'kapp.k14s.io';
const lifecycle = 'client.lifecycle.config.k8s.io';

/** With the value Always, Karmada refuses to delete the object from its control plane. */
export const deletionProtectedLabel = 'resourcetemplate.karmada.io/deletion-protected';

/** The marks by which people tell a deployment tool to leave an object alone. The manual lists them from here. */
export const safetyMarks: SafetyMark[] = [
  { key: protectAnnotation, value: 'true', effect: 'keep' },
  { key: resourcePolicyAnnotation, value: 'keep', effect: 'keep' },
  { key: deletionProtectedLabel, value: 'Always', effect: 'keep' },

  { key: `${argo}/sync-options`, value: 'Prune=false', effect: 'keep' },
  { key: `${argo}/sync-options`, value: 'Delete=false', effect: 'keep' },
  { key: `${argo}/sync-options`, value: 'Prune=confirm', effect: 'confirm' },
  { key: `${argo}/sync-options`, value: 'Delete=confirm', effect: 'confirm' },
  // An apply leaves such an object out, which must not make --prune delete a copy that is there already.
  { key: `${argo}/hook`, value: 'Skip', effect: 'keep' },

  { key: `${flux}/prune`, value: 'disabled', effect: 'keep' },
  { key: `${flux}/ssa`, value: 'IfNotPresent', effect: 'createOnly' },
  { key: `${flux}/ssa`, value: 'Ignore', effect: 'handsOff' },
  { key: `${flux}/reconcile`, value: 'disabled', effect: 'handsOff' },

  { key: `${kapp}/delete-strategy`, value: 'orphan', effect: 'keep' },
  { key: `${kapp}/update-strategy`, value: 'skip', effect: 'createOnly' },
  { key: `${kapp}/noop`, effect: 'handsOff' },
  { key: `${kapp}/exists`, effect: 'handsOff' },

  // kpt and Config Sync
  { key: 'cli-utils.sigs.k8s.io/on-remove', value: 'keep', effect: 'keep' },
  { key: `${lifecycle}/deletion`, value: 'detach', effect: 'keep' },
  { key: `${lifecycle}/mutation`, value: 'ignore', effect: 'createOnly' },
  { key: 'configmanagement.gke.io/managed', value: 'disabled', effect: 'handsOff' },
];

/** A value may be one of a list, as in `Validate=false, Prune=false`. Case does not count. */
function hasMark(object: Json, { key, value }: SafetyMark): boolean {
  return ['annotations', 'labels'].some((place) =>
    stringAt(object, 'metadata', place, key)
      ?.split(',')
      .some((item) => value === undefined || item.trim().toLowerCase() === value.toLowerCase()),
  );
}

/** The object's first mark with one of these effects, for people: `helm.sh/resource-policy: keep`. */
function markOf(object: Json, ...effects: Effect[]): string | undefined {
  const mark = safetyMarks.find((one) => effects.includes(one.effect) && hasMark(object, one));
  return mark && (mark.value === undefined ? mark.key : `${mark.key}: ${mark.value}`);
}

/** Why the object must not be deleted from a member, if it is marked so. */
export function protectionOf(object: Json): string | undefined {
  const mark = markOf(object, 'keep', 'handsOff');
  return mark && `it is protected by ${mark}`;
}

export function isProtected(object: Json): boolean {
  return protectionOf(object) !== undefined;
}

export function confirmMarkOf(object: Json): string | undefined {
  return markOf(object, 'confirm');
}

export function handsOffMarkOf(object: Json): string | undefined {
  return markOf(object, 'handsOff');
}

/** The strategy that a template's mark asks for. */
export function markedStrategyOf(object: Json): { strategy: 'ReadOnly' | 'CreateOnly'; mark: string } | undefined {
  const [handsOff, createOnly] = [handsOffMarkOf(object), markOf(object, 'createOnly')];
  if (handsOff) return { strategy: 'ReadOnly', mark: handsOff };
  return createOnly === undefined ? undefined : { strategy: 'CreateOnly', mark: createOnly };
}
