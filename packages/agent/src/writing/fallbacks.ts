import { formatKeyedPath, mergePatchBetween, messageOf, scaleAt, splitApiVersion } from '@flotilla/core';
import type { JsonObject } from '@flotilla/core';
import { hasStatus, isMissingRight, MemberError } from '../member/connection.ts';
import { fieldManager } from '../member/ownership.ts';
import { extrasOf, withoutExtras, type Extra } from '../strategies/extras.ts';
import { mergePatch } from '../strategies/merge-patch.ts';
import type { Comparison } from '../strategies/strategy.ts';
import { update } from '../strategies/update.ts';
import { refusesApply } from './errors.ts';
import { findIncompatibleFields, type DryRunCheck } from './incompatible-fields.ts';
import { isImmutableChange, rejectionCausesOf } from './rejections.ts';
import { logFieldsOf, type Step } from './step.ts';
import { write, type Write } from './write.ts';

/**
 * Sends a write, and returns the object as written. Falls back to another kind of write if the member refuses
 * server-side apply itself, or refuses other writers' fields beside the manifest's. At most one write takes effect.
 * @param comparison Absent for a create.
 */
export async function writeWithFallback(step: Step, first: Write, comparison?: Comparison): Promise<JsonObject> {
  const { action } = first;
  try {
    return await write(step, first);
  } catch (error) {
    if (action.type === 'create' && refusesApply(error)) {
      // A POST is validated before its name is checked, so an existing Service's own node port could fail the POST.
      if (step.live === undefined && (await step.member.connection.get(first.path)))
        throw new MemberError('It exists already', 409);
      return write(step, { ...first, action: { ...action, byPost: true } });
    }
    if (!comparison) throw error;
    if (action.type === 'patch' && action.format === 'apply' && refusesApply(error)) {
      const next = mergePatch.whenPresent(comparison);
      return next.type === 'nothing'
        ? comparison.live
        : writeWithFallback(step, { ...first, action: next }, comparison);
    }

    const causes = isImmutableChange(error) ? [] : rejectionCausesOf(error);
    if (causes.length === 0) throw error;
    const removable = await removableExtras(step, first, comparison);
    const dryRun = dryRunCheckFor(step, first, comparison);
    const incompatible = await findIncompatibleFields(comparison, removable, causes, dryRun);
    if (!incompatible) throw error;
    const merged = withoutExtras(comparison.merged, incompatible);
    const next = (action.type === 'replace' ? update : mergePatch).whenPresent({ ...comparison, merged });
    if (next.type === 'nothing') throw error;
    const fields = incompatible.map(({ path }) => formatKeyedPath(path));
    step.member.log.info(
      { ...logFieldsOf(step, first.work), fields },
      'Removing fields that cannot stand beside the manifest',
    );
    return write(step, { ...first, action: next, merged });
  }
}

/** Excludes the replica count, so that no workload is scaled down to pass admission. Under CreateOnly, excludes all. */
async function removableExtras({ member, ref }: Step, { work }: Write, comparison: Comparison): Promise<Extra[]> {
  if (work.options.strategy === 'CreateOnly') return [];
  const kind = (await member.discovery.known()).find(ref);
  const scale = kind && scaleAt(kind, splitApiVersion(work.manifest.apiVersion).version);
  const replicas = scale ? ['spec', ...scale.path] : [];
  return extrasOf(comparison).filter(({ at }) => !at.every((field, depth) => field === replicas[depth]));
}

/** A dry run needs no fence, so a status change cannot make it conflict. */
function dryRunCheckFor({ member }: Step, { path }: Write, { live }: Comparison): DryRunCheck {
  const query = { dryRun: 'All', fieldManager, fieldValidation: 'Strict' };
  const request = { method: 'PATCH', path, query, contentType: 'application/merge-patch+json' } as const;
  return async (object) => {
    try {
      await member.connection.send({ ...request, body: mergePatchBetween(live, object) });
      return [];
    } catch (error) {
      const causes = rejectionCausesOf(error);
      if (causes.length > 0) return causes;
      if (!hasStatus(error, 400, 403) || isMissingRight(error)) throw error;
      return [{ field: '', text: messageOf(error) }];
    }
  };
}
