import type { ObjectKey } from '@flotilla/core';
import type { Write } from '@flotilla/store';
import { desiredBinding, withWaitReasons } from './binding/binding.ts';
import type { Placed } from './binding/place.ts';
import { divides, hasLostCount, lostCount } from './binding/subject.ts';
import { applyRulesOf, rankedPolicies } from './claiming/claim.ts';
import { missingPrerequisite } from './claiming/prerequisites.ts';
import { Requeue, type Context } from './context.ts';
import { requirementsOf } from './dependencies/required.ts';
import { suspensionOf } from './fleet/suspension.ts';
import { deletionsOf, isCarriedOut, settleDeletion } from './intent/deletions.ts';
import { withHookRules } from './intent/hooks.ts';
import { Intents } from './intent/intent.ts';
import { withMarkedRules } from './intent/marks.ts';
import { overridesFor } from './overrides/select.ts';
import type { ProposedRemoval } from './release/brake-wait.ts';
import { Manifests } from './release/manifests.ts';
import { Release, type WaitingChange } from './release/release.ts';
import { splitWaitReasons, waitsWrites } from './release/wait-reasons.ts';
import { clustersInRollout } from './staging/snapshots.ts';
import { lastRolloutOf, Staging } from './staging/staging.ts';
import type { Removal } from './succession/removal-order.ts';
import { isKnownKind } from './workloads/scales.ts';
import { workloadOf } from './workloads/workload.ts';
import { applicationsOf, worksByCluster } from './works/groups.ts';

export interface Decision {
  /** Empty if the stored binding and Works are up to date. */
  writes: Write[];
  /** By cluster: why it does not get the desired state yet. */
  waitReasons: Map<string, WaitingChange>;
  proposals: ProposedRemoval[];
  removals: Removal[];
  /** When to decide again, if the clock alone would change the outcome. */
  requeueAt: number | undefined;
  placed: Placed[];
  intents: Intents;
}

/** Decides one template's binding and Works. It reads only through the context, and stores nothing. */
export function decide(context: Context, key: ObjectKey): Decision {
  const { reader } = context;
  const requeue = new Requeue(context.now);
  const template = reader.get('objects', key);
  const stored = reader.get('bindings', key);
  const previous = stored?.templateUid === template?.uid ? stored : undefined;
  const works = worksByCluster(reader, key);
  const applications = applicationsOf(reader, key);

  const ranked = template ? rankedPolicies(reader, template.body) : [];
  const workload = template && workloadOf(reader, template.body);
  const rollingOutTo = clustersInRollout(reader.get('rollouts', reader.get('staged', key)?.rollout ?? ''));
  const subject = { key, workload, works, applications, requeue, rollingOutTo, rebalance: previous?.rebalance };
  const { binding, placed } = template
    ? desiredBinding(context, template, { body: template.body, ...subject }, ranked, previous)
    : { binding: undefined, placed: [] };

  const rules = withMarkedRules(withHookRules(applyRulesOf(ranked), template?.body), template?.body);
  const deletions = deletionsOf(reader, key, stored);
  const rolloutPolicy = context.rollouts.candidates(key)[0]?.policy.key;
  const hasRollout = (rolloutPolicy ?? lastRolloutOf(reader, key)) !== undefined;
  const placements = binding?.placements ?? [];
  const { exported = false, adopt } = template ?? {};
  const desired = {
    template: template && { uid: template.uid, body: template.body, exported, adopt },
    overrides: template && (binding ?? hasRollout) ? overridesFor(reader, template.body) : [],
    rules,
    placements: binding?.placements,
    missing: placed.some(({ placement }) => hasLostCount(subject, placement))
      ? lostCount
      : placements.map((placement) => missingPrerequisite(reader, placement, key)).find(Boolean),
    deletions,
  };
  // Earlier snapshots of a deleted dependency keep serving the workloads that need it.
  const isRemembered = !template && hasRollout;
  const required = isRemembered
    ? requirementsOf(context, key, { works, placed: () => [] }, stored?.required)
    : (binding?.required ?? []);
  const intents = new Intents(context, desired, { workload, required });
  const staging = Staging.of(context, { ...subject, desired, intents, required }, rolloutPolicy);

  const manifests = new Manifests(context, key);
  const isOfUnknownKind = template !== undefined && placements.some(divides) && !isKnownKind(reader, template.body);
  const suspensionOn = suspensionOf(reader, applications, placements);
  const releasing = { key, intents, staging, manifests, applications, desired, requeue, isOfUnknownKind, suspensionOn };
  const release = new Release(context, releasing, works);
  const { waitReasons, proposals, removals } = release;
  const released = [...release.works.values()];
  const inUse = new Set(staging?.keptManifestIds);
  for (const { manifestId, awaitedManifestId = manifestId } of released) inUse.add(manifestId).add(awaitedManifestId);

  // The binding outlives a deferred deletion, so that a template that is written again gets its placement back.
  const isAwaited = deletions.some((one) => one.templateUid === stored?.templateUid && !isCarriedOut(one, released));
  const keptBinding = isAwaited && !template ? stored : undefined;
  const { listed, unlisted } = splitWaitReasons(waitReasons, binding !== undefined);
  const next = binding ? withWaitReasons(binding, listed, previous) : keptBinding;
  const bindingWrite: Write = next ? { table: 'bindings', put: next } : { table: 'bindings', delete: key };
  const writes = [
    ...(next === stored ? [] : [bindingWrite]),
    ...waitsWrites(reader, key, unlisted),
    ...manifests.keeping(inUse),
    ...released.filter((work) => work !== works.get(work.cluster)).map((put): Write => ({ table: 'works', put })),
    ...deletions.flatMap((deletion) => settleDeletion(reader, deletion, released)),
    ...(staging?.writes(release) ?? (reader.get('staged', key) ? [{ table: 'staged', delete: key } as const] : [])),
  ];
  return { writes, waitReasons, proposals, removals, requeueAt: requeue.at, placed, intents };
}
