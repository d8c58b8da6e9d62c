import { applicationKind, clustersOfTargets, describeRef, Fault, grouped, isKind } from '@flotilla/core';
import { isTemplateKind, keyOf, pollFor, someOf, type ObjectRef } from '@flotilla/core';
import type { Catalog } from '@flotilla/store';
import { fleetStatus } from '../status/fleet-status.ts';

/** Resolves once each copy of a deleted template or application is gone or is known to stay. */
export async function awaitRemoval(catalog: Catalog, ref: ObjectRef, seconds: number): Promise<void> {
  const request = isKind(ref, applicationKind) ? { app: ref.name } : isTemplateKind(ref) && { objects: [ref] };
  if (!request) return;
  const remaining = () => {
    const status = fleetStatus(catalog.current, { ...request, abridge: { sample: 3 } });
    return {
      status,
      targets: status.templates.flatMap(({ targets }) => targets).filter(({ state }) => state !== 'Left'),
    };
  };
  const isDone = async () => {
    await catalog.refresh();
    // If the object has been written again, there is no removal to wait for.
    return catalog.current.get('objects', keyOf(ref)) !== undefined || remaining().targets.length === 0 || undefined;
  };
  if (await pollFor(isDone, seconds * 1000, 100)) return;
  const { status, targets } = remaining();
  const places = [...grouped(targets, ({ state }) => state)].flatMap(([state, alike]) =>
    clustersOfTargets(status, alike).map((cluster) => `${cluster} (${state})`),
  );
  const where = someOf(places);
  throw new Fault(
    'Timeout',
    `${describeRef(ref)} is deleted from the hub, but after ${seconds} s is still on ${where}. The hub goes on; see flotilla status.`,
  );
}
