import { z } from 'zod';
import type { FieldChange } from '../diff/diff.ts';
import type { ObjectRef } from '../objects/identity.ts';
import { refsSchema } from './apply.ts';
import type { TemplateStatus } from './status.ts';

export const explainRequestSchema = z.strictObject({
  /** A template or a policy. */
  object: refsSchema.element,
  /** Leaves out what concerns only other clusters. */
  cluster: z.string().optional(),
});

export type ExplainRequest = z.infer<typeof explainRequestSchema>;

/**
 * What became of a policy's bid for a template.
 * - Claims: it has the template. Shares: it adds clusters for another application.
 * - Orphaned: it once placed the template, and its clusters keep what they have.
 * - Governs: it is the ApplyPolicy or HealthRule in force. Overrides: it is one of the override policies.
 * - Stages: it is the RolloutPolicy in force.
 */
export interface PolicyVerdict {
  outcome: 'Claims' | 'Shares' | 'Orphaned' | 'Governs' | 'Stages' | 'Overrides' | 'Lost';
  reason: string;
  /** The policy that it lost to. */
  winner?: ObjectRef;
}

/** A policy and a template that come closest to matching. */
export interface NearMiss {
  policy: ObjectRef;
  template: ObjectRef;
  /** Such as `spec.resourceSelectors[1]`. */
  selector: string;
  differences: string[];
}

export interface ClusterReasons {
  cluster: string;
  chosen: boolean;
  /** Clauses in which "it" is the cluster. */
  reasons: string[];
}

/** One step on the way to a policy's clusters and their shares. */
export interface PlacementStep {
  text: string;
  /** Its arithmetic, for each cluster that took part. */
  figures: { cluster: string; text: string }[];
}

/** What one override rule does on some clusters. Secret values are masked. */
export type RuleEffect = {
  clusters: string[];
  /** A rollout keeps the present content from these clusters, so this is what they would get. */
  waiting?: boolean;
  /** The workload's replicas after this rule, if it changes them. */
  replicas?: number;
} & ({ outcome: 'Applied'; changes: FieldChange[] } | { outcome: 'Skipped' | 'Failed'; reason: string });

export interface ExplainedRule {
  policy: ObjectRef;
  /** Such as `spec.overrideRules[1]`. */
  rule: string;
  /** Covers the clusters that are to have the template. */
  effects: RuleEffect[];
}

/** An object that a workload's pod template names. */
export interface ExplainedDependency extends ObjectRef {
  onHub: boolean;
  /** `propagateDeps` sends it along. */
  brought: boolean;
  /** The workload's clusters to which the hub does not send it. */
  notSentTo: string[];
}

/** How the scheduler decides a template. */
export interface TemplateReasons {
  /** The propagation, the apply and then the rollout policies, each with the winner first. */
  policies: (PolicyVerdict & { policy: ObjectRef })[];
  /** Where no policy claims it and no workload brings it. Absent if the hub has no propagation policy. */
  nearestMiss?: NearMiss;
  /** The workloads that name it, and whether each brings it along. */
  namedBy: (ObjectRef & { brings: boolean })[];
  clusters: ClusterReasons[];
  placements: { policy: ObjectRef; steps: PlacementStep[] }[];
  /** In the order in which they apply. */
  overrides: ExplainedRule[];
  dependencies: ExplainedDependency[];
}

/** Its `targets` tell what has reached each cluster, and what holds the rest back. */
export interface TemplateExplanation extends TemplateStatus, TemplateReasons {
  subject: 'template';
  /** The rule that gave the health of each copy, such as `HealthRule/databases` or `the conventions`. */
  judgedBy?: { cluster: string; rule: string }[];
}

export interface PolicyExplanation extends ObjectRef {
  subject: 'policy';
  /** `placedOn` is absent where the policy has no placement of the template. */
  templates: (PolicyVerdict & { template: ObjectRef; placedOn?: string[] })[];
  /** Where it selects nothing. */
  nearestMiss?: NearMiss;
  /** Those that it fits or targets, whatever the template. An ApplyPolicy has no say in clusters. */
  clusters: ClusterReasons[];
}

export type Explanation = TemplateExplanation | PolicyExplanation;
