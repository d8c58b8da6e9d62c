import {
  count,
  describeRef,
  Fault,
  isKind,
  isProtected,
  isPropagationPolicy,
  kindDefinedBy,
  kindKey,
} from '@flotilla/core';
import { invalidField, isTemplateKind, keyOf, kinds, parseAs, pollFor, refOf, someOf } from '@flotilla/core';
import type { Json, ObjectRef, Resource, TargetStatus } from '@flotilla/core';
import { isTemplate } from '@flotilla/scheduler';
import type { Catalog, Reader, Stored } from '@flotilla/store';
import { z } from 'zod';
import { deleteByName } from '../applications/delete.ts';
import { fleetStatus } from '../status/fleet-status.ts';
import { objectView } from '../views/objects.ts';
import type { Transaction } from '../writes/transaction.ts';
import { isSet } from '../../../apiserver/src/http/request.ts';
import { requireCurrent } from '../../../apiserver/src/rest/update.ts';

const cascades = ['Background', 'Foreground', 'Orphan'] as const;

const optionsSchema = z.object({
  propagationPolicy: z.string().nullish(),
  orphanDependents: z.boolean().nullish(),
  preconditions: z.strictObject({ uid: z.string().nullish(), resourceVersion: z.string().nullish() }).nullish(),
  dryRun: z.array(z.literal('All')).nullish(),
});

export interface DeleteOptions {
  /** A template's dependents are its copies on the clusters. */
  cascade: (typeof cascades)[number];
  preconditions: { uid?: string; resourceVersion?: string };
  dryRun: boolean;
  prunes: boolean;
}

/**
 * An option that cannot be read is refused: to pass over it might delete what was meant to stay.
 * @param command What kubectl says that it is running.
 */
export function readDeleteOptions(body: Json, query: URLSearchParams, command: unknown): DeleteOptions {
  const parsed = parseAs(optionsSchema, body, 'DeleteOptions');
  const orphans = parsed.orphanDependents ?? isSet(query, 'orphanDependents');
  const given = parsed.propagationPolicy ?? query.get('propagationPolicy');
  const cascade = cascades.find((one) => one === (orphans ? 'Orphan' : (given ?? 'Background')));
  if (!cascade) throw invalidField('DeleteOptions', ['propagationPolicy'], `must be ${cascades.join(' or ')}`);
  return {
    cascade,
    preconditions: {
      uid: parsed.preconditions?.uid ?? undefined,
      resourceVersion: parsed.preconditions?.resourceVersion ?? undefined,
    },
    dryRun: Boolean(parsed.dryRun?.length),
    prunes: command === 'kubectl apply',
  };
}

/** What stays that a user of Kubernetes would expect to go. */
function whatStays(reader: Reader, object: Stored<'objects'>, orphan: boolean): string[] {
  const { body, key } = object;
  const ref = refOf(body);
  const defined = isKind(ref, kinds.crd) && kindDefinedBy(body);
  const within = defined
    ? reader.find('objects', 'kind', kindKey(defined))
    : isKind(ref, kinds.namespace)
      ? reader.find('objects', 'namespace', ref.name)
      : [];
  const placed = isPropagationPolicy(body) ? reader.find('bindings', 'policy', key) : [];
  const hasCopies = isTemplate(object) && reader.find('works', 'template', key).length > 0;
  return [
    within.length > 0 &&
      `its ${count(within.length, 'object')} on the hub and on the clusters must be deleted separately`,
    placed.length > 0 && `what it placed stays on the clusters (${count(placed.length, 'template')})`,
    hasCopies && orphan && "its copies stay on the clusters, and are no longer the hub's",
    hasCopies && !orphan && isProtected(body) && 'it is protected, so its copies stay on the clusters',
  ].flatMap((text) => (text ? `${describeRef(ref)}: ${text}` : []));
}

/** Gives the object as it last was. */
export function remove(transaction: Transaction, ref: ObjectRef, options: DeleteOptions): Resource {
  const { draft, warnings } = transaction;
  const object = requireCurrent(draft, ref, options.preconditions);
  const last = objectView(draft, object).render();
  const orphan = options.cascade === 'Orphan' || undefined;
  warnings.push(...whatStays(draft, object, orphan ?? false));
  deleteByName({ ...transaction, orphan, prunes: options.prunes }, [object]);
  return last;
}

/** Resolves once each copy of a deleted template is gone or is known to stay. */
export async function awaitRemoval(catalog: Catalog, ref: ObjectRef, seconds: number): Promise<void> {
  let remaining: TargetStatus[] = [];
  const isDone = await pollFor(
    async () => {
      await catalog.refresh();
      // Whoever has written it again wants it there.
      if (!isTemplateKind(ref) || catalog.current.get('objects', keyOf(ref))) return true;
      const [template] = fleetStatus(catalog.current, { objects: [ref] }).templates;
      remaining = template?.targets.filter(({ state }) => state !== 'Left') ?? [];
      return remaining.length === 0 || undefined;
    },
    seconds * 1000,
    100,
  );
  if (isDone) return;
  const where = someOf(remaining.map(({ cluster, state }) => `${cluster} (${state})`));
  throw new Fault(
    'Timeout',
    `${describeRef(ref)} is deleted from the hub, but after ${seconds} s is still on ${where}. The hub goes on; see flotilla status.`,
  );
}
