import { argoHookAnnotation, deletionProtectedLabel, describeKey, Fault, hookEventsOf } from '@flotilla/core';
import { markedStrategyOf, skippedHookOf } from '@flotilla/core';
import type { StoredObject } from '@flotilla/store';

type Marked = Pick<StoredObject, 'key' | 'body'>;

/**
 * An apply leaves out Argo CD's hooks for a delete or a failure. A single write cannot be left out, so it is refused,
 * unless Argo CD or Helm makes it: they create a hook when its time has come.
 */
export function requireNoTeardownHook({ key, body }: Marked, manager: string): void {
  const hook = skippedHookOf(body);
  if (!hook || hookEventsOf(body).length > 0 || manager.startsWith('argocd')) return;
  throw new Fault(
    'Invalid',
    `${describeKey(key)} has ${argoHookAnnotation}: ${hook.events.join(',')}, so it must not be created at install. Leave it out, or use flotilla apply, which skips it.`,
  );
}

export function requireDeletable({ key, body }: Marked): void {
  if (body.metadata.labels?.[deletionProtectedLabel] !== 'Always') return;
  throw new Fault(
    'Forbidden',
    `${describeKey(key)} has the label ${deletionProtectedLabel}=Always, so nothing was deleted. Remove that label first.`,
  );
}

export function markWarnings({ key, body }: Marked): string[] {
  const marked = markedStrategyOf(body);
  if (!marked) return [];
  const effect = marked.strategy === 'ReadOnly' ? 'is never written or deleted' : 'is created, and never updated';
  return [`${describeKey(key)} has ${marked.mark}, so on its clusters it ${effect}`];
}
