import { isKind, kinds, type ObjectRef } from '@flotilla/core';

const maxStemLength = 200;

/** kubectl applies a folder in order of name: first what others cannot exist without, and last what could refuse them. */
function applyOrderOf(ref: ObjectRef): number {
  if (isKind(ref, kinds.namespace) || isKind(ref, kinds.crd)) return 0;
  return ref.group === 'admissionregistration.k8s.io' ? 2 : 1;
}

/** Gives each object a file name that any file system takes, and that none given before has, whatever the case. */
export function fileNamer(): (ref: ObjectRef) => string {
  const uses = new Map<string, number>();
  return (ref) => {
    const stem = [ref.namespace, ref.kind, ref.name]
      .filter(Boolean)
      .map((part) => part.toLowerCase().replace(/[^a-z0-9.-]/g, '-'))
      .join('_');
    const name = `${applyOrderOf(ref)}_${stem.slice(0, maxStemLength)}`;
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    // No stem has a plus sign.
    return `${name}${use > 1 ? `+${use}` : ''}.yaml`;
  };
}
