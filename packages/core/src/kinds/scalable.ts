import type { KindInfo, ScaleInfo } from './kind.ts';

const builtIn = new Set(['apps/Deployment', 'apps/ReplicaSet', 'apps/StatefulSet', '/ReplicationController']);

/** Where the `scale` subresource of this kind and version keeps the replica count. Undefined if there is none. */
export function scaleAt({ group, kind, scales }: KindInfo, version: string): ScaleInfo | undefined {
  if (builtIn.has(`${group}/${kind}`)) return { version, path: ['replicas'], byDefault: 1 };
  return scales?.find((scale) => scale.version === version);
}
