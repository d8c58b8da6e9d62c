import type { KeyedPath } from '@flotilla/core';

/** Whether the path is, or contains, an object's API version, kind, name or namespace. */
export function isIdentity([first, second]: KeyedPath): boolean {
  if (first === 'metadata') return second === undefined || second === 'name' || second === 'namespace';
  return first === undefined || first === 'apiVersion' || first === 'kind';
}

/** Only what a manifest may set can be ignored. */
export function isIgnorable(path: KeyedPath): boolean {
  const [first, second] = path;
  if (isIdentity(path) || first === 'status') return false;
  return first !== 'metadata' || second === 'labels' || second === 'annotations' || second === 'finalizers';
}
