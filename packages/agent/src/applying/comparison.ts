import type { Difference, JsonObject, KindInfo, Resource, Schema } from '@flotilla/core';
import type { ReleasedWork } from '@flotilla/store';
import { manifestsOfPreviousTools } from '../adopting/adoption.ts';
import { agreeingWithAwaited } from '../drift/awaited.ts';
import { pathsRetainedBy } from '../ignoring/retained.ts';
import { pathsIgnoredBy } from '../ignoring/rules.ts';
import { withMarksOf } from '../member/ownership.ts';
import { compare, type ComparisonInput } from '../strategies/compare.ts';
import { earlierManifests } from '../strategies/earlier-manifests.ts';
import type { Comparison, Strategy } from '../strategies/strategy.ts';
import { compareSharedFields, type SharedComparison } from './shared-fields.ts';
import type { Step } from '../writing/step.ts';

interface ApplyContext {
  step: Step;
  work: ReleasedWork;
  kind: KindInfo;
  schema: Schema;
  strategy: Strategy;
  /** The Work as it is has been applied, so whatever differs now is drift. */
  wasApplied: boolean;
}

export interface LiveComparison extends Comparison, Omit<SharedComparison, 'comparison'> {
  /** The hand edits that agree with the content which waits for its rollout stage. They are not repaired. */
  awaited: Difference[];
}

function awaitedAmong(
  { work, strategy, wasApplied }: ApplyContext,
  differences: readonly Difference[],
  input: ComparisonInput,
) {
  if (!work.awaited || differences.length === 0 || !wasApplied) return [];
  const manifest = withMarksOf(input.manifest, work.awaited);
  return agreeingWithAwaited(differences, compare(strategy, { ...input, manifest }).differences);
}

/** Sets a manifest beside the live object, leaving out each field that a policy, another writer or a rollout keeps. */
export async function compareWithLive(
  context: ApplyContext,
  live: JsonObject,
  manifest: Resource,
): Promise<LiveComparison> {
  const { step, work, kind, schema, strategy } = context;
  const { record } = step.attempts;
  const own = {
    manifest,
    // Where the record went with the old store, an object that differs in nothing needs no write.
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
  const shared = await compareSharedFields(step, kind, strategy, own);
  const awaited = awaitedAmong(context, shared.comparison.differences, shared.input);
  const input = { ...shared.input, ignored: [...shared.input.ignored, ...awaited.map(({ path }) => path)] };
  const comparison = awaited.length === 0 ? shared.comparison : compare(strategy, input);
  return { ...comparison, input, awaited, autoscaled: shared.autoscaled };
}
