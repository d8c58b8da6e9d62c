import { stringAt, type Json } from '../json/value.ts';
import { hookEventsOf } from './helm.ts';

export const argoHookAnnotation = 'argocd.argoproj.io/hook';

/** The phases in which Argo CD would create the object, or `Skip`. None if it is no hook. */
export function argoPhasesOf(object: Json): string[] {
  const phases = stringAt(object, 'metadata', 'annotations', argoHookAnnotation)?.split(',') ?? [];
  return phases.map((phase) => phase.trim()).filter(Boolean);
}

/**
 * What a hook is for, if that is only tests, deletes, failures or rollbacks. An apply is none of these, and such a hook
 * may well destroy data.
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
