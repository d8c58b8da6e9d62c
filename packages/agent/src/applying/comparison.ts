import type { Difference, JsonObject, Resource } from '@flotilla/core';
import { manifestsOfPreviousTools } from '../adopting/adoption.ts';
import { agreeingWithAwaited } from '../drift/awaited.ts';
import { pathsRetainedBy } from '../ignoring/replicas.ts';
import { pathsIgnoredBy } from '../ignoring/rules.ts';
import { withMarksOf } from '../member/ownership.ts';
import { compare } from '../strategies/compare.ts';
import { earlierManifests } from '../strategies/earlier-manifests.ts';
import type { Comparison } from '../strategies/strategy.ts';
import type { ApplyContext } from '../writing/step.ts';
import { compareSharedFields, type SharedComparison } from './shared-fields.ts';

export interface LiveComparison extends Comparison, Omit<SharedComparison, 'comparison'> {
  /** Hand edits that already match the manifest of a later rollout stage. They are not repaired. */
  awaited: Difference[];
}

function awaitedAmong({ work, strategy }: ApplyContext, { comparison: { differences }, input }: SharedComparison) {
  if (!work.awaited || differences.length === 0) return [];
  const manifest = withMarksOf(input.manifest, work.awaited);
  return agreeingWithAwaited(differences, compare(strategy, { ...input, manifest }).differences);
}

/** Compares a manifest with the live object, ignoring the fields that a policy, another writer or a rollout keeps. */
export async function compareWithLive(
  context: ApplyContext,
  live: JsonObject,
  manifest: Resource,
  wasApplied: boolean,
): Promise<LiveComparison> {
  const { step, work, schema, strategy } = context;
  const { record } = step.attempts;
  const own = {
    manifest,
    // If a restore lost the record, an object that already matches the manifest needs no write.
    last: record.applied?.manifest ?? (work.restored && manifest),
    earlier: [...earlierManifests(record, live, schema), ...(await manifestsOfPreviousTools(step, live, schema))],
    accepted: record.applied?.accepted ?? [],
    ignored: [
      ...pathsRetainedBy(manifest),
      ...(await pathsIgnoredBy(work.options, { desired: manifest, live, schema })),
    ],
    live,
    schema,
  };
  const shared = await compareSharedFields(context, own);
  const awaited = wasApplied ? awaitedAmong(context, shared) : [];
  const input = { ...shared.input, ignored: [...shared.input.ignored, ...awaited.map(({ path }) => path)] };
  const comparison = awaited.length === 0 ? shared.comparison : compare(strategy, input);
  return { ...comparison, input, awaited, autoscaled: shared.autoscaled };
}
