import { stringAt, type Json } from '../json/value.ts';
import { hookEventsOf } from './helm.ts';

export const argoHookAnnotation = 'argocd.argoproj.io/hook';

/** The phases in which Argo CD would create the object, or `Skip`. Empty if the object is not a hook. */
export function argoPhasesOf(object: Json): string[] {
  const phases = stringAt(object, 'metadata', 'annotations', argoHookAnnotation)?.split(',') ?? [];
  return phases.map((phase) => phase.trim()).filter(Boolean);
}

/**
 * The events of a hook that an apply skips: one that runs only on tests, deletes, failures or rollbacks, and so may destroy
 * data. Undefined for any other object.
 */
export function skippedHookOf(object: Json): { events: string[]; tool?: 'Argo CD' } | undefined {
  const events = hookEventsOf(object);
  if (events.length > 0 && !events.some((event) => /-(install|upgrade)$/.test(event))) return { events };
  const phases = argoPhasesOf(object);
  const isSkipped = phases.length > 0 && !phases.some((phase) => /^(pre|post)?sync$/i.test(phase));
  return isSkipped ? { events: phases, tool: 'Argo CD' } : undefined;
}

export function isSkippedHook(object: Json): boolean {
  return skippedHookOf(object) !== undefined;
}
