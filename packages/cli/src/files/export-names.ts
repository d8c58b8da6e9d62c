import { isKind, kinds, type ObjectRef } from '@flotilla/core';

const maxStemLength = 200;

/** kubectl applies a folder in name order. Namespaces and CRDs go first, and webhooks, which can reject, go last. */
function applyOrderOf(ref: ObjectRef): number {
  if (isKind(ref, kinds.namespace) || isKind(ref, kinds.crd)) return 0;
  return ref.group === 'admissionregistration.k8s.io' ? 2 : 1;
}

/** Returns a function that gives each object a portable file name, unique even where case is ignored. */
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
    // No stem contains a plus sign, so the suffix cannot clash with another name.
    return `${name}${use > 1 ? `+${use}` : ''}.yaml`;
  };
}
