import type { Difference, JsonObject, KindInfo, Resource, Schema } from '@flotilla/core';
import type { ReleasedWork } from '@flotilla/store';
import { manifestsOfPredecessors } from '../adopting/adoption.ts';
import { agreeingWithAwaited } from '../drift/awaited.ts';
import { pathsRetainedBy } from '../ignoring/retained.ts';
import { pathsIgnoredBy } from '../ignoring/rules.ts';
import { withMarksOf } from '../member/ownership.ts';
import { compare, type Facts } from '../strategies/compare.ts';
import { earlierManifests } from '../strategies/earlier-manifests.ts';
import type { Comparison, Strategy } from '../strategies/strategy.ts';
import { compareLeavingOthers, type Shared } from './shared-fields.ts';
import type { Step } from '../writing/step.ts';

interface Subject {
  step: Step;
  work: ReleasedWork;
  kind: KindInfo;
  schema: Schema;
  strategy: Strategy;
  /** The Work as it is has been applied, so whatever differs now is drift. */
  wasApplied: boolean;
}

export interface LiveComparison extends Comparison, Omit<Shared, 'comparison'> {
  /** The hand edits that agree with the content which waits for its rollout stage. They are not repaired. */
  awaited: Difference[];
}

function awaitedAmong({ work, strategy, wasApplied }: Subject, differences: readonly Difference[], facts: Facts) {
  if (!work.awaited || differences.length === 0 || !wasApplied) return [];
  const manifest = withMarksOf(facts.manifest, work.awaited);
  return agreeingWithAwaited(differences, compare(strategy, { ...facts, manifest }).differences);
}

/** Sets a manifest beside the live object, leaving out each field that a policy, another writer or a rollout keeps. */
export async function compareWithLive(subject: Subject, live: JsonObject, manifest: Resource): Promise<LiveComparison> {
  const { step, work, kind, schema, strategy } = subject;
  const { record } = step.attempts;
  const own = {
    manifest,
    // Where the record went with the old store, an object that differs in nothing needs no write.
    last: record.applied?.manifest ?? (work.restored && manifest),
    earlier: [...earlierManifests(record, live, schema), ...(await manifestsOfPredecessors(step, live, schema))],
    accepted: record.applied?.accepted ?? [],
    ignored: [
      ...pathsRetainedBy(manifest),
      ...(await pathsIgnoredBy(work.options, { desired: manifest, live, schema })),
    ],
    live,
    schema,
  };
  const shared = await compareLeavingOthers(step, kind, strategy, own);
  const awaited = awaitedAmong(subject, shared.comparison.differences, shared.facts);
  const facts = { ...shared.facts, ignored: [...shared.facts.ignored, ...awaited.map(({ path }) => path)] };
  const comparison = awaited.length === 0 ? shared.comparison : compare(strategy, facts);
  return { ...comparison, facts, awaited, autoscaled: shared.autoscaled };
}
