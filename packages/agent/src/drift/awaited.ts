import { sameJson, type Difference, type KeyedPath } from '@flotilla/core';

function overlaps(a: KeyedPath, b: KeyedPath): boolean {
  return a.slice(0, b.length).every((step, index) => sameJson(step, b[index]));
}

/**
 * The hand edits that already match the awaited manifest, the one that a later rollout stage will bring.
 * @param fromAwaited Where the object differs from the awaited manifest.
 */
export function agreeingWithAwaited(edits: readonly Difference[], fromAwaited: readonly Difference[]): Difference[] {
  return edits.filter(({ path }) => !fromAwaited.some((other) => overlaps(path, other.path)));
}
