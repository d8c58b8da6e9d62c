import { applicationKind, describeRef, Fault, isKind, isTemplateKind, keyOf, pollFor, someOf } from '@flotilla/core';
import type { ObjectRef, TargetStatus } from '@flotilla/core';
import type { Catalog } from '@flotilla/store';
import { statusOfTemplates, templatesNamedBy } from '../status/fleet-status.ts';

/** Resolves once each copy of a deleted template or application is gone or is known to stay. */
export async function awaitRemoval(catalog: Catalog, ref: ObjectRef, seconds: number): Promise<void> {
  const request = isKind(ref, applicationKind) ? { app: ref.name } : isTemplateKind(ref) && { objects: [ref] };
  let remaining: TargetStatus[] = [];
  const isDone = async () => {
    await catalog.refresh();
    // If the object has been written again, there is no removal to wait for.
    if (!request || catalog.current.get('objects', keyOf(ref))) return true;
    const templates = statusOfTemplates(catalog.current, templatesNamedBy(catalog.current, request));
    remaining = templates.flatMap(({ targets }) => targets).filter(({ state }) => state !== 'Left');
    return remaining.length === 0 || undefined;
  };
  if (await pollFor(isDone, seconds * 1000, 100)) return;
  const where = someOf([...new Set(remaining.map(({ cluster, state }) => `${cluster} (${state})`))]);
  throw new Fault(
    'Timeout',
    `${describeRef(ref)} is deleted from the hub, but after ${seconds} s is still on ${where}. The hub goes on; see flotilla status.`,
  );
}
