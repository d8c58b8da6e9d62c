import type { FieldChange } from '../diff/diff.ts';
import type { ObjectRef } from '../objects/identity.ts';
import type { ObjectOutcome, SkippedHook } from './apply.ts';
import type { SavedPlan } from './plan-schemas.ts';

/** `leave`: the hub lets go of it, and it stays. `none`: nothing is written. */
export type PlannedAction = 'create' | 'change' | 'adopt' | 'replace' | 'delete' | 'leave' | 'none';

/** What a member's dry run said. */
export type Check =
  | { result: 'passed' }
  | { result: 'failed'; reason: string; message: string }
  | { result: 'not checked'; reason: UncheckedReason; message: string };

/**
 * `Prerequisite`: it needs something that comes in the same change. `Unsettled`: others are busy with the object.
 * `Concealed`: the answer could tell a planner of a Secret's value.
 */
export type UncheckedReason = 'Offline' | 'Unreachable' | 'Prerequisite' | 'Unsettled' | 'Concealed';

export function notChecked(reason: UncheckedReason, message: string): Check {
  return { result: 'not checked', reason, message };
}

export function isUnreachable(check: Check): boolean {
  return check.result === 'not checked' && check.reason === 'Unreachable';
}

/** What happens to one object on one member. */
export interface Effect {
  action: PlannedAction;
  diff: FieldChange[];
  check: Check;
  /** Why less happens than the template's change suggests. */
  note?: string;
  /** What the member warned of in its dry run. */
  warnings?: string[];
}

export interface PlannedChange extends ObjectRef, Effect {
  /** It waits for this. The action is what follows then. */
  held?: { kind: string; reason: string };
}

export interface ClusterPlan {
  cluster: string;
  changes: PlannedChange[];
}

/** A cluster that gains a template, loses it, or gets another share of its replicas. */
export interface Move {
  cluster: string;
  change: 'added' | 'removed' | 'scaled';
  before?: number;
  after?: number;
}

/** A template whose placement changes, or that is dragged along. */
export interface PlannedTemplate extends ObjectRef {
  /** Why the change reaches it, if the change does not name it. */
  draggedBy?: string;
  /** The policy that claims it, if that changes. */
  policy?: { before?: ObjectRef; after?: ObjectRef };
  moves: Move[];
}

export interface Plan {
  /** What is stored on the hub. */
  objects: (ObjectOutcome & { diff: FieldChange[] })[];
  leftovers: ObjectRef[];
  skipped?: SkippedHook[];
  templates: PlannedTemplate[];
  /** Those on which anything happens or is held. */
  clusters: ClusterPlan[];
  warnings: string[];
  saved?: SavedPlan;
}

export interface PlanVerdict {
  hasChanges: boolean;
  /** How many objects would fail, each counted once for each cluster. */
  failures: number;
  unreachable: string[];
}

export function judgePlan({ objects, clusters }: Plan): PlanVerdict {
  const changes = clusters.flatMap((cluster) => cluster.changes);
  return {
    hasChanges:
      objects.some(({ outcome }) => outcome !== 'unchanged') || changes.some(({ action }) => action !== 'none'),
    failures: changes.filter(({ check }) => check.result === 'failed').length,
    unreachable: clusters
      .filter((cluster) => cluster.changes.some(({ check }) => isUnreachable(check)))
      .map(({ cluster }) => cluster),
  };
}

export { whyHealthIsUnreliable } from './health-evidence.ts';
