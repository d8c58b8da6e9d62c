import type { KeyedPath, Resource } from '@flotilla/core';
import { usualReplicasPath } from './replicas.ts';

const retainReplicas = 'resourcetemplate.karmada.io/retain-replicas';

/** The fields that a template itself leaves to the member, once it has been created there. */
export function pathsRetainedBy({ metadata: { labels, annotations } }: Resource): KeyedPath[] {
  return (labels?.[retainReplicas] ?? annotations?.[retainReplicas]) === 'true' ? [usualReplicasPath] : [];
}
