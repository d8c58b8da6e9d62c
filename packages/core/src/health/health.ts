import { listAt, mapAt, numberAt, stringAt, valueAt, type Json, type JsonObject } from '../json/value.ts';

export type HealthStatus = 'Healthy' | 'Progressing' | 'Degraded' | 'Unknown';

export interface Health {
  status: HealthStatus;
  reason: string;
  /** The object is Degraded, and its controller has stopped trying. */
  final?: boolean;
  /** The object is Healthy without running, because the user paused or stopped it. `reason` says how. */
  resting?: boolean;
  /** The object is resting, and no pod has the current pod template. A rollout's stage cannot count it as evidence. */
  oldPodsOnly?: boolean;
}

export const healthy = (reason: string): Health => ({ status: 'Healthy', reason });
export const progressing = (reason: string): Health => ({ status: 'Progressing', reason });
export const failed = (reason: string): Health => ({ status: 'Degraded', reason, final: true });
export const notYetObserved = progressing('Its controller has not seen the latest change');

export function resting(reason: string, oldPodsOnly = false): Health {
  return { status: 'Healthy', reason, resting: true, ...(oldPodsOnly && { oldPodsOnly }) };
}

const bestFirst: HealthStatus[] = ['Healthy', 'Progressing', 'Unknown', 'Degraded'];

/** Higher is worse. */
export function severity({ status }: Health): number {
  return bestFirst.indexOf(status);
}

/** The worst status among these targets. Undefined if none has a health. */
export function worstHealth(targets: readonly { health?: Health }[]): HealthStatus | undefined {
  return bestFirst.findLast((status) => targets.some(({ health }) => health?.status === status));
}

export function generationOf(live: JsonObject): number {
  return numberAt(live, 'metadata', 'generation') ?? 0;
}

/** Some operators write a generation as text, and some write a hash in its place, which tells nothing. */
export function asGeneration(value: Json | undefined): number | undefined {
  return typeof value === 'number' || (typeof value === 'string' && /^\d+$/.test(value)) ? Number(value) : undefined;
}

/** False for undefined, null, an empty string, and a list or map that contains only such values. */
export function hasContent(value: Json | undefined): boolean {
  if (value === undefined || value === null || value === '') return false;
  return typeof value !== 'object' || Object.values(value).some(hasContent);
}

export interface ObjectCondition {
  type: string;
  /** True, False and Unknown are normalized to this spelling. Any other word is kept as written. */
  status: string;
  reason: string;
  severity?: string;
  /** The type, status, reason and message, for people to read. */
  text: string;
  /** The condition is about an earlier generation. */
  stale: boolean;
}

export function readCondition(entry: Json, generation: number): ObjectCondition {
  const [type = '', reason = '', message, level] = ['type', 'reason', 'message', 'severity'].map((field) =>
    stringAt(entry, field),
  );
  const given = valueAt(entry, 'status') ?? valueAt(entry, 'state');
  const word = typeof given === 'string' || typeof given === 'boolean' ? String(given) : '';
  const status = ['True', 'False', 'Unknown'].find((known) => known.toLowerCase() === word.toLowerCase()) ?? word;
  const stale = (asGeneration(valueAt(entry, 'observedGeneration')) ?? Infinity) < generation;
  const text = [`${type} is ${status}`, reason, message].filter(Boolean).join(': ');
  return { type, status, reason, severity: level, stale, text };
}

/** The first condition of this type, as it is written. Empty if there is none. */
export function findCondition(object: Json | undefined, type: string): JsonObject {
  return mapAt(listAt(object, 'status', 'conditions').find((condition) => stringAt(condition, 'type') === type));
}

export function conditionOf(live: JsonObject, type: string): ObjectCondition | undefined {
  const found = findCondition(live, type);
  return found.type ? readCondition(found, generationOf(live)) : undefined;
}

export function trueCondition(live: JsonObject, type: string): ObjectCondition | undefined {
  const condition = conditionOf(live, type);
  return condition?.status === 'True' ? condition : undefined;
}
