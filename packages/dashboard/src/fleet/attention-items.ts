import { compareDisplayStates, count, describeRef, someOf } from '@flotilla/core';
import type { ClusterStatus, FleetSummary, ObjectRef, RolloutSummary, DisplayState, Trouble } from '@flotilla/core';
import { needsAttention, phases, urgentPhase } from '../rollouts/phases.ts';
import { urls } from '../routing/urls.ts';

/** Something that a person should look at. */
export interface AttentionItem {
  standing: DisplayState;
  label: string;
  subject: string;
  where?: string;
  reason: string;
  url: string;
  /** What a Retry button beside it tries again. */
  retry?: { object: ObjectRef; cluster?: string };
}

/** More clusters than this that are down make one entry, or they would push all else out of sight. */
const maxSeparateClusters = 2;

function ofClusters(down: readonly ClusterStatus[]): AttentionItem[] {
  const shared = { standing: 'Failing', label: 'Not ready' } as const;
  if (down.length <= maxSeparateClusters)
    return down.map(({ name, message }) => ({
      ...shared,
      subject: `Cluster ${name}`,
      reason: message,
      url: urls.clusters(name),
    }));
  const reason = someOf(
    down.map(({ name }) => name),
    8,
  );
  return [{ ...shared, subject: count(down.length, 'cluster'), reason, url: urls.clusters() }];
}

function ofTrouble({ object, standing, reason, clusters, retryable }: Trouble): AttentionItem {
  const rest = clusters.count - clusters.some.length;
  const where = clusters.count > 0 ? `on ${clusters.some.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}` : undefined;
  const url = urls.resource(object);
  const retry = retryable ? { object, cluster: clusters.count === 1 ? clusters.some[0] : undefined } : undefined;
  return { standing, label: where ? standing : 'Not placed', subject: describeRef(object), where, reason, url, retry };
}

function ofRollout(rollout: RolloutSummary): AttentionItem {
  const { policy, message } = rollout;
  const { tone, label } = phases[urgentPhase(rollout)];
  const standing = tone === 'Failing' ? tone : 'Held';
  return { standing, label, subject: describeRef(policy), reason: message, url: urls.rollouts(policy) };
}

function ofHolds(removals: number): AttentionItem[] {
  if (removals === 0) return [];
  const reason = 'The deletion brake waits for a confirmation';
  return [{ standing: 'Held', label: 'Held', subject: count(removals, 'removal'), reason, url: urls.rollouts() }];
}

/** Worst first. */
export function attentionItems({ clusters, troubles, rollouts, heldRemovals }: FleetSummary): AttentionItem[] {
  return [
    ...ofClusters(clusters.filter(({ ready }) => ready !== 'True')),
    ...rollouts.filter(needsAttention).map(ofRollout),
    ...ofHolds(heldRemovals),
    ...troubles.some.map(ofTrouble),
  ].sort((a, b) => compareDisplayStates(a.standing, b.standing));
}
