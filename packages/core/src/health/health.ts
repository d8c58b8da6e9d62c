import { listAt, stringAt, valueAt, type Json, type JsonObject } from '../json/value.ts';

export type HealthStatus = 'Healthy' | 'Progressing' | 'Degraded' | 'Unknown';

export interface Health {
  status: HealthStatus;
  reason: string;
  /** It is Degraded, and its controller has stopped trying. */
  final?: boolean;
  /** It is Healthy without running, because the user asked for that. The reason says what rests, and why. */
  resting?: boolean;
  /** It rests, and none of its pods has the present pod template. That is no evidence for a rollout's stage. */
  oldPodsOnly?: boolean;
}

export const healthy = (reason: string): Health => ({ status: 'Healthy', reason });
export const progressing = (reason: string): Health => ({ status: 'Progressing', reason });
export const failed = (reason: string): Health => ({ status: 'Degraded', reason, final: true });

const bestFirst: HealthStatus[] = ['Healthy', 'Progressing', 'Unknown', 'Degraded'];

/** Higher is worse. */
export function severity({ status }: Health): number {
  return bestFirst.indexOf(status);
}

/** The status of the worst of these. Nothing if none has a health. */
export function worstHealth(targets: readonly { health?: Health }[]): HealthStatus | undefined {
  return bestFirst.findLast((status) => targets.some(({ health }) => health?.status === status));
}

export function numberAt(root: Json | undefined, ...path: string[]): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'number' ? value : undefined;
}

export interface ObjectCondition {
  type: string;
  status: string;
  reason: string;
  /** For people. */
  text: string;
  /** It is about an earlier generation. */
  stale: boolean;
}

export function conditionOf(live: JsonObject, type: string): ObjectCondition | undefined {
  const found = listAt(live, 'status', 'conditions').find((condition) => stringAt(condition, 'type') === type);
  if (!found) return undefined;
  const [status = '', reason = '', message] = ['status', 'reason', 'message'].map((field) => stringAt(found, field));
  const stale = (numberAt(found, 'observedGeneration') ?? Infinity) < (numberAt(live, 'metadata', 'generation') ?? 0);
  return { type, status, reason, stale, text: [`${type} is ${status}`, reason, message].filter(Boolean).join(': ') };
}
