import { sameJson, type Difference, type KeyedPath } from '@flotilla/core';

function overlaps(a: KeyedPath, b: KeyedPath): boolean {
  return a.slice(0, b.length).every((step, index) => sameJson(step, b[index]));
}

/**
 * The hand edits that agree with the content which waits for its rollout stage.
 * @param fromAwaited Where the object differs from that content.
 */
export function agreeingWithAwaited(edits: readonly Difference[], fromAwaited: readonly Difference[]): Difference[] {
  return edits.filter(({ path }) => !fromAwaited.some((other) => overlaps(path, other.path)));
}
